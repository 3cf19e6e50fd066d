package modeltest

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	openai "github.com/sashabaranov/go-openai"
)

// Name is the one model that the endpoint lists. It answers to any.
const Name = "scripted"

// bytesPerToken stands in for a tokenizer.
const bytesPerToken = 4

type object = map[string]any

// An api is one wire format.
type api interface {
	// read refuses what the real API refuses.
	read(header http.Header, body []byte) (Request, error)
	// whole is the answer as one document.
	whole(exchange) object
	// stream sends the answer as events.
	stream(exchange, events)
}

// apis are by the last part of their path.
var apis = map[string]api{"completions": chatAPI{}, "responses": responsesAPI{}, "messages": messagesAPI{}}

// A Func is a model that works out each reply.
type Func func(Request) Reply

func (f Func) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	format := apis[path.Base(r.URL.Path)]
	if r.Method != http.MethodPost || format == nil {
		ServeModels(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	request, err := format.read(r.Header, body)
	if err == nil {
		err = cmp.Or(wellFormed(request.Messages), checkSignatures(request.Messages))
	}
	if err != nil {
		writeJSON(w, http.StatusBadRequest, object{"error": object{"type": "invalid_request_error", "message": err.Error()}})
		return
	}
	request.Role = "summary"
	for tool, role := range map[string]string{"submit_plan": "planner", "finish_step": "executor", "submit_review": "reviewer"} {
		if request.Offers(tool) {
			request.Role = role
		}
	}
	request.Key = cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	request.tokens = len(body) / bytesPerToken

	reply := f(request)
	maps.Copy(w.Header(), reply.Header)
	x := exchange{request, reply}
	switch {
	case reply.Status != 0:
		http.Error(w, reply.Content, reply.Status)
	case request.Stream:
		w.Header().Set("Content-Type", "text/event-stream")
		format.stream(x, events{w})
	default:
		writeJSON(w, http.StatusOK, format.whole(x))
	}
}

// ServeModels answers a request that is no model call.
func ServeModels(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet || path.Base(r.URL.Path) != "models" {
		http.NotFound(w, r)
		return
	}
	writeJSON(w, http.StatusOK, object{"data": []object{{"id": Name}}})
}

func writeJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value)
}

// decodeStrictly refuses a field that the type does not have.
func decodeStrictly(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

// An exchange is a request with its reply.
type exchange struct {
	request Request
	reply   Reply
}

func (x exchange) calls() []openai.ToolCall {
	var calls []openai.ToolCall
	for i, call := range x.reply.Calls {
		arguments, _ := json.Marshal(call.Arguments)
		calls = append(calls, openai.ToolCall{
			ID: fmt.Sprintf("call_%d_%d", len(x.request.Messages), i), Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: call.Name, Arguments: cmp.Or(call.Raw, string(arguments))},
		})
	}
	return calls
}

func (x exchange) inputTokens() int { return cmp.Or(x.reply.PromptTokens, x.request.tokens) }

func (x exchange) outputTokens() int {
	message := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: x.reply.Content, ToolCalls: x.calls()}
	sent, _ := json.Marshal(message)
	return len(sent) / bytesPerToken
}

// signature binds the reply's thinking to all that came before it.
func (x exchange) signature() string { return sign(x.request.Messages, x.reply.Thinking) }

// goesOn runs Reply.Midway.
func (x exchange) goesOn() bool { return x.reply.Midway == nil || x.reply.Midway() }

func sign(before []openai.ChatCompletionMessage, thinking string) string {
	hash := sha256.New()
	for _, message := range before {
		fmt.Fprintln(hash, message.Role, message.Content, message.ReasoningContent, len(message.ToolCalls))
	}
	fmt.Fprint(hash, thinking)
	return fmt.Sprintf("%.12x", hash.Sum(nil))
}

func checkSignatures(messages []openai.ChatCompletionMessage) error {
	for i, message := range messages {
		if message.ReasoningContent != "" && message.Name != sign(messages[:i], message.ReasoningContent) {
			return fmt.Errorf("messages.%d: Invalid `signature` in `thinking` block", i)
		}
	}
	return nil
}

// wellFormed applies the rules by which real endpoints refuse a history.
func wellFormed(messages []openai.ChatCompletionMessage) error {
	hasBrokenArguments := func(call openai.ToolCall) bool { return !json.Valid([]byte(call.Function.Arguments)) }
	var open []openai.ToolCall
	for i, message := range messages {
		switch {
		case message.Content == "" && len(message.ToolCalls) == 0:
			return fmt.Errorf("message %d is empty", i)
		case slices.ContainsFunc(message.ToolCalls, hasBrokenArguments):
			return errors.New("the arguments of a call are not JSON")
		case message.Role != openai.ChatMessageRoleTool && len(open) == 0:
			open = message.ToolCalls
		case len(open) == 0 || message.ToolCallID != open[0].ID:
			return fmt.Errorf("message %d does not answer the next tool call", i)
		default:
			open = open[1:]
		}
	}
	if len(open) > 0 {
		return fmt.Errorf("tool call %s has no result", open[0].ID)
	}
	return nil
}

// events writes server-sent events.
type events struct{ w http.ResponseWriter }

// send names the event after its type, if it has one.
func (e events) send(event object) {
	if name, typed := event["type"]; typed {
		fmt.Fprintf(e.w, "event: %s\n", name)
	}
	data, _ := json.Marshal(event)
	fmt.Fprintf(e.w, "data: %s\n\n", data)
	_ = http.NewResponseController(e.w).Flush()
}

// halves cuts a text in two, so that every text must be joined again.
func halves(text string) []string {
	if text == "" {
		return nil
	}
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}
