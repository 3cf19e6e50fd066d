package openai

import (
	"context"
	"slices"

	sdk "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
)

const functionCall = "function_call"

// respond calls the Responses API. Nothing is stored at the server, so the reasoning comes and goes back encrypted.
func (p *Provider) respond(ctx context.Context, call *model.Call) (*pb.Reply, error) {
	x := newExchange(p.endpoint, call)
	defer x.close()
	x.listName, x.list = "input", responseInput(call)
	request := sdk.CreateResponseRequest{Store: new(false)}
	if call.Use("include") {
		request.Include = []sdk.ResponseInclude{sdk.ResponseIncludeReasoningEncryptedContent}
	}
	if call.Effort != "" {
		request.Reasoning = &sdk.ResponseReasoning{Effort: call.Effort}
	}
	for _, tool := range call.Tools {
		definition := sdk.NewResponseFunctionTool(function(tool))
		definition.Parameters["strict"] = false // here the default would make every argument required
		request.Tools = append(request.Tools, definition)
	}
	if _, err := x.client().CreateResponse(ctx, request); err != nil {
		return nil, err
	}

	answer := x.answer()
	if answer.Streamed() {
		return assembleResponse(answer, call)
	}
	return readResponse(answer)
}

// responseInput encodes the conversation.
func responseInput(call *model.Call) [][]byte {
	var items [][]byte
	for i, entry := range call.Entries {
		switch body := entry.GetBody().(type) {
		case *pb.Entry_Prompt:
			text := model.SendableText(body.Prompt.GetText())
			items = append(items, encode(sdk.ResponseInputMessage{Role: role(body.Prompt), Content: text}))
		case *pb.Entry_ToolResult:
			result := body.ToolResult
			items = append(items, encode(sdk.ResponseFunctionCallOutput{
				Type: "function_call_output", CallID: result.GetCallId(), Output: model.SendableText(result.GetText()),
			}))
		case *pb.Entry_Reply:
			original := replayableItems(body.Reply)
			if original != nil && call.Replay(i, "reasoning") {
				items = append(items, originalItems(body.Reply, original)...)
			} else {
				items = append(items, plainItems(body.Reply)...)
			}
		}
	}
	return items
}

func isCall(item gjson.Result) bool { return item.Get("type").Str == functionCall }

// replayableItems gives a reply's items, unless its calls were read from its text, or it is reasoning with nothing after it.
func replayableItems(reply *pb.Reply) []gjson.Result {
	items := gjson.ParseBytes(reply.GetItems()).Array()
	onlyText := len(reply.GetCalls()) == 0 && reply.GetText() != ""
	if len(items) > 0 && (slices.ContainsFunc(items, isCall) || onlyText) {
		return items
	}
	return nil
}

// originalItems are as they came, but for the ids and arguments of the calls, which may have been mended.
func originalItems(reply *pb.Reply, original []gjson.Result) [][]byte {
	var items [][]byte
	calls := reply.GetCalls()
	for _, item := range original {
		if !isCall(item) {
			items = append(items, []byte(item.Raw))
			continue
		}
		if len(calls) == 0 { // there were more than are run
			break
		}
		fields := object{}
		for name, value := range otherFields(item) {
			fields[name] = value
		}
		items = append(items, callItem(fields, calls[0]))
		calls = calls[1:]
	}
	return items
}

// plainItems are a reply without its reasoning.
func plainItems(reply *pb.Reply) [][]byte {
	var items [][]byte
	if reply.GetText() != "" || len(reply.GetCalls()) == 0 {
		text := model.SendableText(reply.GetText())
		items = append(items, encode(sdk.ResponseInputMessage{Role: sdk.ChatMessageRoleAssistant, Content: text}))
	}
	for _, call := range reply.GetCalls() {
		items = append(items, callItem(object{}, call))
	}
	return items
}

func callItem(fields object, call *pb.ToolCall) []byte {
	fields["type"], fields["call_id"] = functionCall, call.GetId()
	fields["name"], fields["arguments"] = call.GetName(), model.SendableArguments(call)
	return encode(fields)
}
