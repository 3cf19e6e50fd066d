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
	body := openai.ChatCompletionRequest{Model: x.request.Model, ReasoningEffort: x.request.Effort}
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

// A Memo holds the messages of a conversation's last request as they were sent, so that each is encoded once.
type Memo map[*pb.Entry][]byte

// messages is the conversation as it is sent. It is put in below go-openai, whose types would drop the fields that came with each reply.
func (x *exchange) messages() (all [][]byte) {
	memo, entries := x.request.Memo, x.request.Entries
	if memo == nil {
		memo = Memo{}
	} else if len(memo) > 2*len(entries) { // as after a compaction
		clear(memo)
	}
	var said string
	for i, entry := range entries {
		data, known := memo[entry]
		switch prompt, result, reply := entry.GetPrompt(), entry.GetToolResult(), entry.GetReply(); {
		case known:
		case prompt != nil:
			// Some chat templates refuse two user messages in a row.
			if said += filled(prompt.GetText()); !prompt.GetSystem() && i+1 < len(entries) && entries[i+1].GetPrompt() != nil {
				said += "\n\n"
				continue
			}
			data, _ = json.Marshal(object{"role": role(prompt), "content": said})
			said = ""
		case result != nil:
			data, _ = json.Marshal(object{"role": openai.ChatMessageRoleTool, "content": filled(result.GetText()), "tool_call_id": result.GetCallId()})
			memo[entry] = data
		case reply != nil:
			// Which of its own fields go back depends on what the endpoint has refused.
			hasExtra := func(call *pb.ToolCall) bool { return len(call.GetExtra()) > 0 }
			if data, _ = json.Marshal(x.message(reply)); len(reply.GetExtra()) == 0 && !slices.ContainsFunc(reply.GetCalls(), hasExtra) {
				memo[entry] = data
			}
		default:
			continue
		}
		all = append(all, data)
	}
	return all
}

func (x *exchange) message(reply *pb.Reply) object {
	m := object{"role": openai.ChatMessageRoleAssistant}
	var calls []object
	for _, call := range reply.GetCalls() {
		function := openai.FunctionCall{Name: call.GetName(), Arguments: replayable(call)}
		calls = append(calls, x.withExtras(object{"id": call.GetId(), "type": openai.ToolTypeFunction, "function": function}, call.GetExtra()))
	}
	if calls == nil {
		m["content"] = filled(reply.GetText())
	} else if m["tool_calls"] = calls; reply.GetText() != "" {
		m["content"] = reply.GetText()
	}
	return x.withExtras(m, reply.GetExtra())
}

func role(prompt *pb.Prompt) string {
	if prompt.GetSystem() {
		return openai.ChatMessageRoleSystem
	}
	return openai.ChatMessageRoleUser
}

// filled keeps a message from being empty, which servers refuse.
func filled(text string) string {
	if strings.TrimSpace(text) == "" {
		return "(empty)"
	}
	return text
}

// replayable gives a call's arguments, unless they are broken: some servers refuse a history that holds such.
func replayable(call *pb.ToolCall) string {
	if given := strings.TrimSpace(call.GetArguments()); !strings.HasPrefix(given, "{") || !json.Valid([]byte(given)) {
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

// withExtras puts back the fields that came with a reply or a call.
func (x *exchange) withExtras(o object, extra []byte) object {
	var fields map[string]json.RawMessage
	if len(extra) > 0 && json.Unmarshal(extra, &fields) == nil {
		for field, value := range fields {
			if x.replays(field) {
				o[field] = value
			}
		}
	}
	return o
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
