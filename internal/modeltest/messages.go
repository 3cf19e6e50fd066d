package modeltest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// messagesAPI is Anthropic's. It takes the request up to its last mark but one for cached, and the rest up to the last for written.
type messagesAPI struct{}

type block struct {
	Type, Text          string
	Thinking, Signature string
	ID, Name            string
	Input               json.RawMessage
	ToolUseID           string `json:"tool_use_id"`
	Content             []block
	IsError             bool                   `json:"is_error"`
	CacheControl        *struct{ Type string } `json:"cache_control"`
}

type messagesRequest struct {
	Model        string
	Stream       bool
	MaxTokens    int `json:"max_tokens"`
	Temperature  float32
	Thinking     struct{ Type string }
	OutputConfig struct{ Effort string } `json:"output_config"`
	System       []block
	Messages     []struct {
		Role    string
		Content []block
	}
	Tools []struct {
		Name, Description string
		InputSchema       object `json:"input_schema"`
	}
}

var (
	toolID    = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)
	cacheMark = []byte(`"cache_control"`)
)

func (a messagesAPI) read(header http.Header, body []byte) (Request, error) {
	var given messagesRequest
	var request Request
	err := decodeStrictly(body, &given)
	switch {
	case err != nil:
		return request, err
	case header.Get("Anthropic-Version") == "" || given.MaxTokens == 0:
		return request, errors.New("a version and a limit on output are required")
	case bytes.Count(body, cacheMark) > 4:
		return request, errors.New("at most 4 blocks may be marked for the cache")
	}
	request.Model, request.Stream = given.Model, given.Stream
	request.Temperature, request.ReasoningEffort = given.Temperature, given.OutputConfig.Effort
	for _, tool := range given.Tools {
		if tool.InputSchema["type"] != "object" {
			return request, errors.New("a tool's input_schema must be of an object")
		}
		function := &openai.FunctionDefinition{Name: tool.Name, Parameters: tool.InputSchema}
		request.Tools = append(request.Tools, openai.Tool{Function: function})
	}
	for _, system := range given.System {
		request.Messages = append(request.Messages, openai.ChatCompletionMessage{Role: openai.ChatMessageRoleSystem, Content: system.Text})
	}

	size := 0
	for i, message := range given.Messages {
		if message.Role != []string{"user", "assistant"}[i%2] {
			return request, fmt.Errorf("messages.%d: roles must alternate", i)
		}
		converted, err := a.convert(message.Role, message.Content)
		if err != nil {
			return request, fmt.Errorf("messages.%d: %w", i, err)
		}
		request.Messages = append(request.Messages, converted...)
		for _, part := range message.Content {
			size += len(part.Text) + len(part.Input)
			if part.CacheControl != nil {
				request.cached += request.written
				request.written = size/bytesPerToken - request.cached
			}
		}
	}
	return request, nil
}

// convert gives one message for a reply, and one for each block from the user.
func (messagesAPI) convert(role string, blocks []block) ([]openai.ChatCompletionMessage, error) {
	var said []openai.ChatCompletionMessage
	reply := openai.ChatCompletionMessage{Role: role}
	for _, part := range blocks {
		switch {
		case part.Type == "text" && strings.TrimSpace(part.Text) == "":
			return nil, errors.New("text content blocks must contain non-whitespace text")
		case part.Type == "text" && role == "user":
			said = append(said, openai.ChatCompletionMessage{Role: role, Content: part.Text})
		case part.Type == "text":
			reply.Content += part.Text
		case part.Type == "thinking":
			reply.ReasoningContent, reply.Name = part.Thinking, part.Signature
		case !toolID.MatchString(cmp.Or(part.ID, part.ToolUseID)):
			return nil, errors.New("the id of a tool_use must match " + toolID.String())
		case part.Type == "tool_use" && bytes.HasPrefix(part.Input, []byte("{")):
			function := openai.FunctionCall{Name: part.Name, Arguments: string(part.Input)}
			reply.ToolCalls = append(reply.ToolCalls, openai.ToolCall{ID: part.ID, Function: function})
		case part.Type == "tool_result" && len(part.Content) == 1:
			said = append(said, openai.ChatCompletionMessage{
				Role: openai.ChatMessageRoleTool, ToolCallID: part.ToolUseID, Content: part.Content[0].Text,
			})
		default:
			return nil, fmt.Errorf("a %s block is malformed", part.Type)
		}
	}
	if role == "user" {
		return said, nil
	}
	return []openai.ChatCompletionMessage{reply}, nil
}

func (a messagesAPI) whole(x exchange) object {
	content := []object{}
	if x.reply.Thinking != "" {
		content = append(content, object{"type": "thinking", "thinking": x.reply.Thinking, "signature": x.signature()})
	}
	if x.reply.Content != "" {
		content = append(content, object{"type": "text", "text": x.reply.Content})
	}
	for _, call := range x.calls() {
		input := json.RawMessage(call.Function.Arguments)
		content = append(content, object{"type": "tool_use", "id": call.ID, "name": call.Function.Name, "input": input})
	}
	usage := a.usage(x, x.outputTokens())
	return object{"type": "message", "role": "assistant", "content": content, "stop_reason": a.stopReason(x), "usage": usage}
}

func (a messagesAPI) stream(x exchange, out events) {
	index := 0
	sendBlock := func(start object, deltas ...object) {
		out.send(object{"type": "content_block_start", "index": index, "content_block": start})
		for _, delta := range deltas {
			out.send(object{"type": "content_block_delta", "index": index, "delta": delta})
		}
		out.send(object{"type": "content_block_stop", "index": index})
		index++
	}
	pieces := func(kind, field, text string) (deltas []object) {
		for _, piece := range halves(text) {
			deltas = append(deltas, object{"type": kind, field: piece})
		}
		return deltas
	}
	out.send(object{"type": "message_start", "message": object{"role": "assistant", "content": []object{}, "usage": a.usage(x, 1)}})
	out.send(object{"type": "ping"})
	if x.reply.Thinking != "" {
		signed := pieces("thinking_delta", "thinking", x.reply.Thinking)
		signed = append(signed, object{"type": "signature_delta", "signature": x.signature()})
		sendBlock(object{"type": "thinking", "thinking": "", "signature": ""}, signed...)
	}
	if x.reply.Content != "" {
		sendBlock(object{"type": "text", "text": ""}, pieces("text_delta", "text", x.reply.Content)...)
	}
	if !x.goesOn() {
		return
	}
	for _, call := range x.calls() {
		start := object{"type": "tool_use", "id": call.ID, "name": call.Function.Name, "input": object{}}
		sendBlock(start, pieces("input_json_delta", "partial_json", call.Function.Arguments)...)
	}
	usage := object{"output_tokens": x.outputTokens()}
	out.send(object{"type": "message_delta", "delta": object{"stop_reason": a.stopReason(x)}, "usage": usage})
	out.send(object{"type": "message_stop"})
}

func (messagesAPI) stopReason(x exchange) string {
	switch {
	case x.reply.CutOff:
		return "max_tokens"
	case len(x.reply.Calls) > 0:
		return "tool_use"
	}
	return "end_turn"
}

// usage leaves out of the input what the cache had a part in, as the real one does.
func (messagesAPI) usage(x exchange, output int) object {
	return object{
		"input_tokens":                x.inputTokens() - x.request.cached - x.request.written,
		"cache_read_input_tokens":     x.request.cached,
		"cache_creation_input_tokens": x.request.written,
		"output_tokens":               output,
	}
}
