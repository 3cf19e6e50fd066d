// Package model talks to an OpenAI-compatible endpoint.
package model

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	openai "github.com/sashabaranov/go-openai"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// An Endpoint is where the model is.
type Endpoint struct {
	// BaseURL ends before /chat/completions. Empty means OpenAI's.
	BaseURL string
	APIKey  string
	// Timeout bounds one HTTP request.
	Timeout time.Duration
	// Patience bounds how long a failing call is tried again.
	Patience time.Duration
}

// ErrNoEndpoint means that neither a key nor a URL was given.
var ErrNoEndpoint = errors.New("no model endpoint: set OPENAI_API_KEY, or set OPENAI_BASE_URL to an OpenAI-compatible server")

// Check reports what is wrong with the settings, without calling the endpoint.
func (e Endpoint) Check() error {
	if e.BaseURL == "" && e.APIKey == "" {
		return ErrNoEndpoint
	}
	if parsed, err := url.Parse(e.url()); err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return errors.New("OPENAI_BASE_URL must be an http or https URL, such as http://localhost:11434/v1")
	}
	return nil
}

func (e Endpoint) url() string {
	return strings.TrimRight(cmp.Or(e.BaseURL, openai.DefaultConfig("").BaseURL), "/")
}

// String is the URL, without any password in it.
func (e Endpoint) String() string {
	parsed, err := url.Parse(e.url())
	if err != nil {
		return "(an invalid URL)"
	}
	return parsed.Redacted()
}

// A Client calls one endpoint. It is safe for concurrent use.
type Client struct {
	endpoint Endpoint
	api      *openai.Client
}

// New returns a client. It makes no call.
func New(endpoint Endpoint) *Client {
	config := openai.DefaultConfig(endpoint.APIKey)
	config.BaseURL = endpoint.url()
	config.HTTPClient = &doer{endpoint: endpoint, client: &http.Client{Timeout: endpoint.Timeout}}
	return &Client{endpoint: endpoint, api: openai.NewClientWithConfig(config)}
}

// A Request asks for the next message of a conversation.
type Request struct {
	Model string
	// Entries is the conversation. Entries that are not messages are skipped.
	Entries []*pb.Entry
	Tools   []openai.FunctionDefinition
	// Retrying, if set, hears of each failure that will be tried again.
	Retrying func(err error, wait time.Duration)
}

// Complete returns the model's reply. Unless ctx has ended, an error is an *Error.
func (c *Client) Complete(ctx context.Context, request Request) (*pb.Reply, error) {
	body := openai.ChatCompletionRequest{Model: request.Model, Messages: messages(request.Entries)}
	for _, tool := range request.Tools {
		body.Tools = append(body.Tools, openai.Tool{Type: openai.ToolTypeFunction, Function: &tool})
	}
	var failure *Error
	response, err := backoff.Retry(ctx, func() (openai.ChatCompletionResponse, error) {
		response, err := c.api.CreateChatCompletion(ctx, body)
		if err == nil && len(response.Choices) > 0 {
			return response, nil
		}
		failure = c.endpoint.explain(err)
		return response, failure.forRetry()
	}, backoff.WithMaxElapsedTime(max(c.endpoint.Patience, time.Nanosecond)), backoff.WithNotify(func(_ error, wait time.Duration) {
		if request.Retrying != nil {
			request.Retrying(failure, wait)
		}
	}))
	switch {
	case err == nil:
		return reply(body, response), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, failure
}

func messages(entries []*pb.Entry) []openai.ChatCompletionMessage {
	var all []openai.ChatCompletionMessage
	for _, entry := range entries {
		var m openai.ChatCompletionMessage
		switch body := entry.GetBody().(type) {
		case *pb.Entry_Prompt:
			m.Role, m.Content = openai.ChatMessageRoleUser, body.Prompt.GetText()
			if body.Prompt.GetSystem() {
				m.Role = openai.ChatMessageRoleSystem
			}
		case *pb.Entry_ToolResult:
			m.Role, m.Content, m.ToolCallID = openai.ChatMessageRoleTool, body.ToolResult.GetText(), body.ToolResult.GetCallId()
		case *pb.Entry_Reply:
			m = assistant(body.Reply)
		default:
			continue
		}
		if m.Content == "" && m.ToolCalls == nil {
			m.Content = "(empty)" // go-openai would leave the field out, and servers refuse that
		}
		all = append(all, m)
	}
	return all
}

func assistant(reply *pb.Reply) openai.ChatCompletionMessage {
	m := openai.ChatCompletionMessage{Role: openai.ChatMessageRoleAssistant, Content: reply.GetText(), ReasoningContent: reply.GetReasoning()}
	for _, call := range reply.GetCalls() {
		arguments := call.GetArguments()
		if !json.Valid([]byte(arguments)) {
			arguments = "{}" // some servers refuse a history that holds broken JSON
		}
		m.ToolCalls = append(m.ToolCalls, openai.ToolCall{
			ID: call.GetId(), Type: openai.ToolTypeFunction, Function: openai.FunctionCall{Name: call.GetName(), Arguments: arguments},
		})
	}
	return m
}

func reply(request openai.ChatCompletionRequest, response openai.ChatCompletionResponse) *pb.Reply {
	message := response.Choices[0].Message
	r := &pb.Reply{Text: cmp.Or(message.Content, message.Refusal), Reasoning: message.ReasoningContent, Usage: usage(request, response)}
	taken := map[string]bool{"": true}
	for _, earlier := range request.Messages {
		taken[earlier.ToolCallID] = true
	}
	for _, call := range message.ToolCalls {
		if taken[call.ID] {
			call.ID = rand.Text()[:9]
		}
		taken[call.ID] = true
		r.Calls = append(r.Calls, &pb.ToolCall{Id: call.ID, Name: call.Function.Name, Arguments: cmp.Or(call.Function.Arguments, "{}")})
	}
	return r
}

func usage(request openai.ChatCompletionRequest, response openai.ChatCompletionResponse) *pb.Usage {
	given := response.Usage
	if given.PromptTokens <= 0 {
		return &pb.Usage{ModelCalls: 1, InputTokens: estimate(request), OutputTokens: estimate(response.Choices[0].Message), Estimated: true}
	}
	u := &pb.Usage{ModelCalls: 1, InputTokens: uint64(given.PromptTokens), OutputTokens: uint64(max(0, given.CompletionTokens))}
	if details := given.PromptTokensDetails; details != nil {
		u.CachedTokens = uint64(max(0, details.CachedTokens))
	}
	return u
}

// estimate counts a token for every four bytes of JSON.
func estimate(value any) uint64 {
	data, _ := json.Marshal(value)
	return uint64(len(data) / 4)
}
