package modeltest

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	openai "github.com/sashabaranov/go-openai"
)

// chatAPI gives thinking as OpenRouter does for Claude.
type chatAPI struct{}

func (chatAPI) read(_ http.Header, body []byte) (Request, error) {
	var request Request
	var reasoning struct {
		Messages []struct {
			Details []struct{ Text, Signature string } `json:"reasoning_details"`
		}
	}
	if err := errors.Join(json.Unmarshal(body, &request.ChatCompletionRequest), json.Unmarshal(body, &reasoning)); err != nil {
		return request, err
	}
	if request.StreamOptions != nil && !request.Stream {
		return request, errors.New("the stream_options parameter is only allowed when stream is enabled")
	}
	for i, message := range reasoning.Messages {
		for _, detail := range message.Details {
			request.Messages[i].ReasoningContent, request.Messages[i].Name = detail.Text, detail.Signature
		}
	}
	return request, nil
}

func (a chatAPI) whole(x exchange) object {
	message := object{"role": "assistant", "content": x.reply.Content, "tool_calls": x.calls()}
	if x.reply.Thinking != "" {
		message["reasoning_details"] = []object{{"type": "reasoning.text", "text": x.reply.Thinking, "signature": x.signature()}}
	}
	return object{"choices": []object{{"message": message, "finish_reason": a.finishReason(x)}}, "usage": a.usage(x)}
}

func (a chatAPI) stream(x exchange, out events) {
	send := func(delta object) { out.send(object{"choices": []object{{"index": 0, "delta": delta}}, "usage": nil}) }
	think := func(field, value string) {
		send(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, field: value}}})
	}
	send(object{"role": "assistant", "content": ""})
	for _, piece := range halves(x.reply.Thinking) {
		think("text", piece)
	}
	if x.reply.Thinking != "" {
		think("signature", x.signature())
	}
	for _, piece := range halves(x.reply.Content) {
		send(object{"content": piece})
	}
	if !x.goesOn() {
		return
	}
	for i, call := range x.calls() {
		function := object{"name": call.Function.Name, "arguments": ""}
		send(object{"tool_calls": []object{{"index": i, "id": call.ID, "type": "function", "function": function}}})
		for _, piece := range halves(call.Function.Arguments) {
			send(object{"tool_calls": []object{{"index": i, "function": object{"arguments": piece}}}})
		}
	}
	out.send(object{"choices": []object{{"index": 0, "delta": object{}, "finish_reason": a.finishReason(x)}}})
	if options := x.request.StreamOptions; options != nil && options.IncludeUsage {
		out.send(object{"choices": []object{}, "usage": a.usage(x)})
	}
	fmt.Fprint(out.w, "data: [DONE]\n\n")
}

func (chatAPI) finishReason(x exchange) openai.FinishReason {
	switch {
	case x.reply.CutOff:
		return openai.FinishReasonLength
	case len(x.reply.Calls) > 0:
		return openai.FinishReasonToolCalls
	}
	return openai.FinishReasonStop
}

func (chatAPI) usage(x exchange) object {
	return object{"prompt_tokens": x.inputTokens(), "completion_tokens": x.outputTokens()}
}
