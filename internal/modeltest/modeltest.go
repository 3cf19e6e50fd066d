// Package modeltest is an OpenAI-compatible endpoint that answers from a
// script. The tests and the demo use it in place of a model.
package modeltest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	openai "github.com/sashabaranov/go-openai"
)

// A Reply is one scripted answer.
type Reply struct {
	Content string `json:"content,omitempty"`
	Calls   []Call `json:"calls,omitempty"`
	// Status, if set, makes the answer an HTTP error with Content as its body.
	Status int         `json:"-"`
	Header http.Header `json:"-"`
	// PromptTokens, if set, is reported in place of the request's size.
	PromptTokens int `json:"-"`
	// Before, if set, runs when the request arrives, and may block. If the
	// caller has gone by the time it returns, the reply is kept for the next request.
	Before func(*http.Request) `json:"-"`
}

// A Call is a tool call in a reply.
type Call struct {
	Name      string         `json:"name"`
	Arguments map[string]any `json:"arguments"`
	// Raw, if set, is sent in place of the arguments.
	Raw string `json:"-"`
}

// A Script holds each role's replies, in order. Roles are told apart by the tools they offer.
type Script struct {
	Planner  []Reply `json:"planner"`
	Executor []Reply `json:"executor"`
	// Reviewer, past its end, approves.
	Reviewer []Reply `json:"reviewer"`
	Summary  []Reply `json:"summary"`
}

// A Request is one call that was received.
type Request struct {
	// Role is "planner", "executor", "reviewer" or "summary".
	Role string
	openai.ChatCompletionRequest
	tokens int
}

// Text joins the request's messages.
func (r Request) Text() string {
	var text strings.Builder
	for _, message := range r.Messages {
		text.WriteString(message.Content + "\n")
	}
	return text.String()
}

// Offers reports whether the request offers a tool.
func (r Request) Offers(name string) bool {
	return slices.ContainsFunc(r.Tools, func(tool openai.Tool) bool { return tool.Function.Name == name })
}

// A Model serves a script. Past the script's end it answers 400.
type Model struct {
	mu       sync.Mutex
	replies  map[string][]Reply
	requests []Request
	window   int
}

// Limit makes the model refuse a request of more tokens than this.
func (m *Model) Limit(tokens int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.window = tokens
}

// New returns a model that will give each reply of the script once.
func New(script Script) *Model {
	m := &Model{replies: map[string][]Reply{}}
	m.Add(script)
	return m
}

// Add extends the script.
func (m *Model) Add(script Script) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for role, replies := range map[string][]Reply{"planner": script.Planner, "executor": script.Executor, "reviewer": script.Reviewer, "summary": script.Summary} {
		m.replies[role] = append(m.replies[role], replies...)
	}
}

// Requests returns the calls of one role so far, or of all for "".
func (m *Model) Requests(role string) []Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(m.requests), func(r Request) bool { return role != "" && r.Role != role })
}

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	Func(func(request Request) Reply {
		reply := m.take(request)
		if reply.Before != nil {
			if reply.Before(r); r.Context().Err() != nil {
				m.putBack(request.Role, reply)
			}
		}
		return reply
	}).ServeHTTP(w, r)
}

// A Func is a model that works out each reply.
type Func func(Request) Reply

func (f Func) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	request := Request{Role: "summary"}
	body, _ := io.ReadAll(r.Body)
	if err := json.Unmarshal(body, &request.ChatCompletionRequest); err != nil || wellFormed(request.Messages) != nil {
		http.Error(w, fmt.Sprint("bad request: ", err, wellFormed(request.Messages)), http.StatusBadRequest)
		return
	}
	for tool, role := range map[string]string{"submit_plan": "planner", "finish_step": "executor", "submit_review": "reviewer"} {
		if request.Offers(tool) {
			request.Role = role
		}
	}
	request.tokens = len(body) / 4
	reply := f(request)
	if maps.Copy(w.Header(), reply.Header); reply.Status != 0 {
		http.Error(w, reply.Content, reply.Status)
		return
	}
	message := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: reply.Content}
	for i, call := range reply.Calls {
		arguments, _ := json.Marshal(call.Arguments)
		message.ToolCalls = append(message.ToolCalls, openai.ToolCall{
			ID: fmt.Sprintf("call_%d_%d", len(request.Messages), i), Type: openai.ToolTypeFunction,
			Function: openai.FunctionCall{Name: call.Name, Arguments: cmp.Or(call.Raw, string(arguments))},
		})
	}
	sent, _ := json.Marshal(message)
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(openai.ChatCompletionResponse{
		Choices: []openai.ChatCompletionChoice{{Message: message}},
		Usage:   openai.Usage{PromptTokens: cmp.Or(reply.PromptTokens, len(body)/4), CompletionTokens: len(sent) / 4},
	})
}

func (m *Model) take(request Request) Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, request)
	if m.window > 0 && request.tokens > m.window {
		return Reply{Status: http.StatusBadRequest, Content: fmt.Sprintf("the maximum context length is %d tokens", m.window)}
	}
	replies := m.replies[request.Role]
	if len(replies) == 0 && request.Role == "reviewer" {
		return Review(true)
	}
	if len(replies) == 0 {
		return Reply{Status: http.StatusBadRequest, Content: "the script has no more replies for the " + request.Role}
	}
	m.replies[request.Role] = replies[1:]
	return replies[0]
}

func (m *Model) putBack(role string, reply Reply) {
	m.mu.Lock()
	defer m.mu.Unlock()
	reply.Before = nil
	m.replies[role] = append([]Reply{reply}, m.replies[role]...)
}

// wellFormed applies the rules by which real endpoints refuse a history.
func wellFormed(messages []openai.ChatCompletionMessage) error {
	var open []openai.ToolCall
	for i, message := range messages {
		switch {
		case message.Content == "" && len(message.ToolCalls) == 0:
			return fmt.Errorf("message %d is empty", i)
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
