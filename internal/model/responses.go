package model

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/sashabaranov/go-openai"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// respond calls the Responses API. Nothing is stored at the server, so the reasoning comes and goes back encrypted.
func (x *exchange) respond(ctx context.Context, api *openai.Client) (*pb.Reply, error) {
	body := openai.CreateResponseRequest{Model: x.request.Model, Input: x.input(), Store: new(false)}
	if x.replays("include") {
		body.Include = []openai.ResponseInclude{openai.ResponseIncludeReasoningEncryptedContent}
	}
	if x.request.Effort != "" {
		body.Reasoning = &openai.ResponseReasoning{Effort: x.request.Effort}
	}
	for _, definition := range x.request.Tools {
		tool := openai.NewResponseFunctionTool(definition)
		tool.Parameters["strict"] = false // here the default would make every argument required
		body.Tools = append(body.Tools, tool)
	}
	response, err := api.CreateResponse(ctx, body)
	if err != nil {
		return nil, err
	}
	reply := &pb.Reply{
		CutOff: response.Status == openai.ResponseStatusIncomplete,
		Usage:  usage(response.Usage.InputTokens, response.Usage.OutputTokens, response.Usage.InputTokensDetails.CachedTokens),
	}
	reply.Items, _ = json.Marshal(x.received)
	for _, item := range objects(x.received) {
		switch item["type"] {
		case "message":
			reply.Text += text(item["content"])
		case "function_call":
			reply.Calls = append(reply.Calls, &pb.ToolCall{Id: text(item["call_id"]), Name: text(item["name"]), Arguments: arguments(item["arguments"])})
		}
	}
	return reply, nil
}

func (x *exchange) input() (items []any) {
	for _, entry := range x.request.Entries {
		switch body := entry.GetBody().(type) {
		case *pb.Entry_Prompt:
			items = append(items, openai.ResponseInputMessage{Role: role(body.Prompt), Content: filled(body.Prompt.GetText())})
		case *pb.Entry_ToolResult:
			items = append(items, openai.ResponseFunctionCallOutput{Type: "function_call_output", CallID: body.ToolResult.GetCallId(), Output: filled(body.ToolResult.GetText())})
		case *pb.Entry_Reply:
			items = append(items, x.replay(body.Reply)...)
		}
	}
	return items
}

// replay gives a reply's items as they came, but for the ids and arguments of its calls, which may have been mended.
func (x *exchange) replay(reply *pb.Reply) (items []any) {
	calls := reply.GetCalls()
	asItem := func(item object, call *pb.ToolCall) object {
		item["type"], item["call_id"], item["name"], item["arguments"] = "function_call", call.GetId(), call.GetName(), replayable(call)
		return item
	}
	original := objects(decode(reply.GetItems()))
	isCall := func(item object) bool { return item["type"] == "function_call" }
	// Reasoning with nothing after it is refused.
	if whole := slices.ContainsFunc(original, isCall) || len(calls) == 0 && reply.GetText() != ""; whole && len(original) > 0 && x.replays("reasoning") {
		for _, item := range original {
			if isCall(item) && len(calls) == 0 { // past maxCalls
				break
			}
			if isCall(item) {
				item, calls = asItem(item, calls[0]), calls[1:]
			}
			items = append(items, item)
		}
		return items
	}
	if reply.GetText() != "" || len(calls) == 0 {
		items = append(items, openai.ResponseInputMessage{Role: openai.ChatMessageRoleAssistant, Content: filled(reply.GetText())})
	}
	for _, call := range calls {
		items = append(items, asItem(object{}, call))
	}
	return items
}

// tidyResponse is tidyChat for this API.
func (x *exchange) tidyResponse(answer object) object {
	x.received = answer["output"]
	given, _ := answer["usage"].(object)
	details, _ := given["input_tokens_details"].(object)
	return object{"status": text(answer["status"]), "usage": object{
		"input_tokens": count(given["input_tokens"]), "output_tokens": count(given["output_tokens"]), "input_tokens_details": object{"cached_tokens": count(details["cached_tokens"])},
	}}
}
