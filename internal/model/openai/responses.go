package openai

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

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
	read := readResponse
	if answer.Streamed() {
		read = followResponse
	}
	whole, err := read(answer, call)
	if err != nil {
		return nil, err
	}
	return whole.reply(p.endpoint)
}

// A response is a whole answer of the Responses API, however it came.
type response struct {
	document gjson.Result
	items    []gjson.Result
}

func readResponse(answer model.Answer, _ *model.Call) (response, error) {
	data, err := answer.Document()
	if err != nil {
		return response{}, err
	}
	document := gjson.ParseBytes(data)
	if !document.Get("output").IsArray() {
		return response{}, answer.Unusable("no output")
	}
	return response{document: document, items: document.Get("output").Array()}, nil
}

// followResponse reads a stream up to its last event, which holds the whole response.
func followResponse(answer model.Answer, call *model.Call) (response, error) {
	var done []gjson.Result
	for data, err := range answer.Events() {
		if err != nil {
			return response{}, err
		}
		if !json.Valid(data) {
			break
		}
		event := gjson.ParseBytes(data)
		switch event.Get("type").Str {
		case "response.output_text.delta":
			call.Show(event.Get("delta").Str)
		case "response.function_call_arguments.delta", "response.reasoning_text.delta", "response.reasoning_summary_text.delta":
			call.Show("")
		case "response.output_item.done":
			done = append(done, event.Get("item"))
		case "response.failed":
			return response{}, answer.Unusable("a response that failed")
		case "response.completed", "response.incomplete":
			whole := response{document: event.Get("response"), items: event.Get("response.output").Array()}
			if len(whole.items) == 0 { // some servers do not repeat them
				whole.items = done
			}
			return whole, nil
		}
	}
	return response{}, answer.Unusable("a stream that ended before the response did")
}

func (r response) reply(endpoint model.Endpoint) (*pb.Reply, error) {
	given := r.document.Get("usage")
	reply := &pb.Reply{Usage: &pb.Usage{
		InputTokens:           model.Tokens(given.Get("input_tokens")),
		OutputTokens:          model.Tokens(given.Get("output_tokens")),
		CachedInputTokens:     model.Tokens(given.Get("input_tokens_details.cached_tokens")),
		CacheWriteInputTokens: model.Tokens(given.Get("input_tokens_details.cache_write_tokens")),
	}}
	reason := r.document.Get("incomplete_details.reason").Str
	status := sdk.ResponseStatus(r.document.Get("status").Str)
	switch {
	case reason == "content_filter":
		return nil, endpoint.Declined(reason, reply.GetUsage())
	case status == sdk.ResponseStatusIncomplete || reason != "":
		reply.CutOff = true
	case status != sdk.ResponseStatusCompleted && status != "":
		return nil, endpoint.Broken("the response is " + string(status))
	}

	var stored []string
	for _, item := range r.items {
		stored = append(stored, item.Raw)
		switch item.Get("type").Str {
		case "message":
			reply.Text += textOf(item.Get("content"))
		case functionCall:
			reply.CutOff = reply.GetCutOff() || item.Get("status").Str == "incomplete"
			reply.Calls = append(reply.Calls, &pb.ToolCall{
				Id: item.Get("call_id").Str, Name: item.Get("name").Str, Arguments: model.Arguments(item.Get("arguments")),
			})
		}
	}
	if !reply.GetCutOff() { // unfinished items are refused as input
		reply.Items = []byte("[" + strings.Join(stored, ",") + "]")
	}
	return reply, nil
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
			if original := replayableItems(body.Reply); original != nil && call.Replay(i, "reasoning") {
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
