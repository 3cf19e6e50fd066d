package model

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sashabaranov/go-openai"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func (x *exchange) chat(ctx context.Context, api *openai.Client) (*pb.Reply, error) {
	body := openai.ChatCompletionRequest{Model: x.request.Model, Messages: messages(x.request.Entries), ReasoningEffort: x.request.Effort}
	for _, tool := range x.request.Tools {
		body.Tools = append(body.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &tool})
	}
	response, err := api.CreateChatCompletion(ctx, body)
	if err != nil {
		return nil, err
	}
	choice, given := response.Choices[0], response.Usage
	raw, _ := x.received.(object)
	reply := &pb.Reply{
		Text: cmp.Or(choice.Message.Content, choice.Message.Refusal), CutOff: choice.FinishReason == openai.FinishReasonLength,
		Extra: others(raw, "role", "content", "tool_calls", "function_call", "refusal", "annotations", "audio"),
		// Some servers count reasoning in the total alone.
		Usage: usage(given.PromptTokens, max(given.CompletionTokens, given.TotalTokens-given.PromptTokens), 0),
	}
	if details := given.PromptTokensDetails; details != nil {
		reply.Usage = usage(given.PromptTokens, int(reply.GetUsage().GetOutputTokens()), details.CachedTokens)
	}
	for i, call := range choice.Message.ToolCalls {
		reply.Calls = append(reply.Calls, &pb.ToolCall{
			Id: call.ID, Name: call.Function.Name, Arguments: call.Function.Arguments, Extra: others(rawCalls(raw)[i], "id", "type", "function", "index"),
		})
	}
	return reply, nil
}

func messages(entries []*pb.Entry) (all []openai.ChatCompletionMessage) {
	for _, entry := range entries {
		var m openai.ChatCompletionMessage
		switch body := entry.GetBody().(type) {
		case *pb.Entry_Prompt:
			m.Role, m.Content = role(body.Prompt), body.Prompt.GetText()
		case *pb.Entry_ToolResult:
			m.Role, m.Content, m.ToolCallID = openai.ChatMessageRoleTool, body.ToolResult.GetText(), body.ToolResult.GetCallId()
		case *pb.Entry_Reply:
			m.Role, m.Content = openai.ChatMessageRoleAssistant, body.Reply.GetText()
			for _, call := range body.Reply.GetCalls() {
				m.ToolCalls = append(m.ToolCalls, openai.ToolCall{
					ID: call.GetId(), Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: call.GetName(), Arguments: replayable(call)},
				})
			}
		default:
			continue
		}
		if m.ToolCalls == nil {
			m.Content = filled(m.Content)
		}
		// Some chat templates refuse two user messages in a row.
		if last := len(all) - 1; last >= 0 && m.Role == openai.ChatMessageRoleUser && all[last].Role == m.Role {
			all[last].Content += "\n\n" + m.Content
		} else {
			all = append(all, m)
		}
	}
	return all
}

func role(prompt *pb.Prompt) string {
	if prompt.GetSystem() {
		return openai.ChatMessageRoleSystem
	}
	return openai.ChatMessageRoleUser
}

// filled keeps a message from being empty: go-openai would leave the field out, and servers refuse that.
func filled(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(empty)"
	}
	return text
}

// replayable gives a call's arguments, unless they are broken: some servers refuse a history that holds such.
func replayable(call *pb.ToolCall) string {
	if _, isObject := decode([]byte(call.GetArguments())).(object); !isObject {
		return "{}"
	}
	return call.GetArguments()
}

// others gives, as JSON, the fields of an object that are not known and not empty.
func others(o object, known ...string) []byte {
	o = maps.Clone(o)
	if maps.DeleteFunc(o, func(field string, value any) bool { return value == nil || slices.Contains(known, field) }); len(o) == 0 {
		return nil
	}
	data, _ := json.Marshal(o)
	return data
}

// restoreExtras puts back in a request the fields that came with each reply.
func (x *exchange) restoreExtras(body object) {
	restore := func(to object, extra []byte) {
		fields, _ := decode(extra).(object)
		for field, value := range fields {
			if x.replays(field) {
				to[field] = value
			}
		}
	}
	sent := slices.DeleteFunc(objects(body["messages"]), func(m object) bool { return m["role"] != openai.ChatMessageRoleAssistant })
	for i, entry := range slices.DeleteFunc(slices.Clone(x.request.Entries), func(e *pb.Entry) bool { return e.GetReply() == nil }) {
		restore(sent[i], entry.GetReply().GetExtra())
		for j, call := range objects(sent[i]["tool_calls"]) {
			restore(call, entry.GetReply().GetCalls()[j].GetExtra())
		}
	}
}

func rawCalls(message object) []object {
	if old, isObject := message["function_call"].(object); isObject && len(objects(message["tool_calls"])) == 0 {
		return []object{{"function": old}}
	}
	return objects(message["tool_calls"])
}

// tidyChat keeps of an answer only what is read, in the types that go-openai insists on.
func (x *exchange) tidyChat(answer object) object {
	choice := firstChoice(answer)
	message, _ := choice["message"].(object)
	x.received = message
	var calls []object
	for _, call := range rawCalls(message) {
		function, _ := call["function"].(object)
		calls = append(calls, object{"id": text(call["id"]), "function": object{"name": text(function["name"]), "arguments": arguments(function["arguments"])}})
	}
	given, _ := answer["usage"].(object)
	details, _ := given["prompt_tokens_details"].(object)
	return object{
		"choices": []object{{"finish_reason": text(choice["finish_reason"]), "message": object{"content": text(message["content"]), "refusal": text(message["refusal"]), "tool_calls": calls}}},
		"usage": object{
			"prompt_tokens": count(given["prompt_tokens"]), "completion_tokens": count(given["completion_tokens"]), "total_tokens": count(given["total_tokens"]),
			"prompt_tokens_details": object{"cached_tokens": count(details["cached_tokens"])},
		},
	}
}

// text reads a string, or the text of a list of parts.
func text(value any) string {
	all, _ := value.(string)
	for _, part := range objects(value) {
		all += text(part["text"]) + text(part["refusal"])
	}
	return all
}

func count(value any) int {
	n, _ := strconv.ParseFloat(fmt.Sprint(value), 64)
	return int(min(max(n, 0), 1e9))
}
