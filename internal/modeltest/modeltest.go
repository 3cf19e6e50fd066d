// Package modeltest is an endpoint that answers from a script, on the chat, Responses and Messages
// APIs. It refuses what the real ones refuse. The tests and the demo use it in place of a model.
package modeltest

import (
	"fmt"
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
	// Thinking, if set, comes signed. It is refused if it goes back after another start of the conversation.
	Thinking string `json:"-"`
	// CutOff says that the reply ran into the limit on output.
	CutOff bool `json:"-"`
	// Midway, if set, runs once a stream has sent Content, and may block. If it returns false, the stream ends there.
	Midway func() bool `json:"-"`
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
	// Whichever API was called, this is the request as the chat API has it. A message's
	// ReasoningContent is the thinking that came back with it, and its Name that thinking's signature.
	openai.ChatCompletionRequest
	// Key is the one that was sent.
	Key string
	// tokens is the request's size, and cached and written are the parts that were read from and written to the cache.
	tokens, cached, written int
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
	byRole := map[string][]Reply{
		"planner":  script.Planner,
		"executor": script.Executor,
		"reviewer": script.Reviewer,
		"summary":  script.Summary,
	}
	for role, replies := range byRole {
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
			reply.Before(r)
			if r.Context().Err() != nil {
				m.putBack(request.Role, reply)
			}
		}
		return reply
	}).ServeHTTP(w, r)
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
