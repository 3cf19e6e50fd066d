package modeltest

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"
)

// responsesAPI stores nothing, so reasoning goes back only in its encrypted form.
type responsesAPI struct{}

func (a responsesAPI) read(_ http.Header, body []byte) (Request, error) {
	var given struct {
		Model          string
		Stream         bool
		Store          *bool
		Include        []string
		Input          []json.RawMessage
		Temperature    float32
		Reasoning      struct{ Effort string }
		PromptCacheKey string `json:"prompt_cache_key"`
		Tools          []struct {
			Type string
			openai.FunctionDefinition
		}
	}
	var request Request
	if err := decodeStrictly(body, &given); err != nil {
		return request, err
	}
	if given.Store == nil || *given.Store || !slices.Contains(given.Include, "reasoning.encrypted_content") {
		return request, errors.New("this organization keeps no data")
	}
	request.Model, request.Stream = given.Model, given.Stream
	request.Temperature, request.ReasoningEffort = given.Temperature, given.Reasoning.Effort
	for _, tool := range given.Tools {
		request.Tools = append(request.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &tool.FunctionDefinition})
	}
	for _, item := range given.Input {
		request.Messages = a.addItem(request.Messages, gjson.ParseBytes(item))
	}
	return request, nil
}

// addItem puts the items of one reply in one message.
func (responsesAPI) addItem(messages []openai.ChatCompletionMessage, item gjson.Result) []openai.ChatCompletionMessage {
	kind, role := item.Get("type").Str, item.Get("role").Str
	switch {
	case kind == "function_call_output":
		return append(messages, openai.ChatCompletionMessage{
			Role: openai.ChatMessageRoleTool, ToolCallID: item.Get("call_id").Str, Content: item.Get("output").Str,
		})
	case role != "" && role != openai.ChatMessageRoleAssistant:
		return append(messages, openai.ChatCompletionMessage{Role: role, Content: item.Get("content").Str})
	case len(messages) == 0 || messages[len(messages)-1].Role != openai.ChatMessageRoleAssistant:
		messages = append(messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant})
	}
	reply := &messages[len(messages)-1]
	switch kind {
	case "reasoning":
		reply.Name, reply.ReasoningContent, _ = strings.Cut(item.Get("encrypted_content").Str, " ")
	case "function_call":
		function := openai.FunctionCall{Name: item.Get("name").Str, Arguments: item.Get("arguments").Str}
		reply.ToolCalls = append(reply.ToolCalls, openai.ToolCall{ID: item.Get("call_id").Str, Function: function})
	default:
		reply.Content = item.Get("content").Str + item.Get("content.0.text").Str
	}
	return messages
}

func (responsesAPI) whole(x exchange) object {
	items := []object{}
	if x.reply.Thinking != "" {
		encrypted := x.signature() + " " + x.reply.Thinking
		items = append(items, object{"type": "reasoning", "summary": []object{}, "encrypted_content": encrypted})
	}
	if x.reply.Content != "" {
		content := []object{{"type": "output_text", "text": x.reply.Content}}
		items = append(items, object{"type": "message", "role": "assistant", "content": content})
	}
	for _, call := range x.calls() {
		function := call.Function
		items = append(items, object{"type": "function_call", "call_id": call.ID, "name": function.Name, "arguments": function.Arguments})
	}
	response := object{
		"status": "completed", "error": nil, "output": items,
		"usage": object{"input_tokens": x.inputTokens(), "output_tokens": x.outputTokens()},
	}
	if x.reply.CutOff {
		response["status"], response["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	}
	return response
}

func (a responsesAPI) stream(x exchange, out events) {
	out.send(object{"type": "response.created", "response": object{"status": "in_progress", "error": nil, "output": []object{}}})
	for _, piece := range halves(x.reply.Content) {
		out.send(object{"type": "response.output_text.delta", "delta": piece})
	}
	if !x.goesOn() {
		return
	}
	last := "response.completed"
	if x.reply.CutOff {
		last = "response.incomplete"
	}
	out.send(object{"type": last, "response": a.whole(x)})
}
