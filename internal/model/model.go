// Package model talks to an OpenAI-compatible endpoint.
package model

import (
	"cmp"
	"context"
	"encoding/json"
	mathrand "math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/sashabaranov/go-openai"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// A Client calls one endpoint. It is safe for concurrent use, and what one call learns serves all.
type Client struct {
	endpoint Endpoint
	api      *openai.Client

	mu     sync.Mutex
	habits map[string]habits
	// limited is the rate limit that holds until resume.
	limited *Error
	resume  time.Time
	// reached is set once anything has answered.
	reached atomic.Bool
}

// habits are what a model has turned out to need.
type habits struct {
	responses bool
	// refuses are fields of its own replies that it does not take back.
	refuses []string
}

// New returns a client. It makes no call.
func New(endpoint Endpoint) *Client {
	c := &Client{endpoint: endpoint, habits: map[string]habits{}}
	base, config := endpoint.base(), openai.DefaultConfig(endpoint.APIKey)
	base.RawQuery = ""
	config.BaseURL, config.HTTPClient = base.String(), &doer{Client: c, http: &http.Client{Timeout: endpoint.Timeout}}
	c.api = openai.NewClientWithConfig(config)
	return c
}

// Reached reports whether the endpoint has ever answered this client.
func (c *Client) Reached() bool { return c.endpoint.Known || c.reached.Load() }

// A Request asks for the next message of a conversation.
type Request struct {
	Model string
	// Entries is the conversation. Entries that are not messages are skipped.
	Entries []*pb.Entry
	Tools   []openai.FunctionDefinition
	// Memo, if set, is the same for each request of a conversation.
	Memo Memo
	// Effort and Temperature are sent only if they are set.
	Effort      string
	Temperature *float64
	// Retrying, if set, hears of each wait.
	Retrying func(err error, wait time.Duration)
}

// Size is about how many bytes of a request the model reads.
func (r Request) Size() int {
	tools, _ := json.Marshal(r.Tools)
	return len(tools) + Size(r.Entries)
}

// Size is about how many bytes of some entries the model reads.
func Size(entries []*pb.Entry) (n int) {
	const frame = 16
	for _, entry := range entries {
		n += frame + len(entry.GetPrompt().GetText()) + len(entry.GetToolResult().GetText()) + len(entry.GetReply().GetText()) + len(entry.GetReply().GetExtra())
		for _, call := range entry.GetReply().GetCalls() {
			n += 2*frame + len(call.GetArguments())
		}
	}
	return n
}

// maxTimeouts is how often one call may get no reply. Such calls may be billed and cannot be counted, so they do not go on for a day.
const maxTimeouts = 3

// Complete returns the model's reply. Unless ctx has ended, an error is an *Error.
func (c *Client) Complete(ctx context.Context, request Request) (*pb.Reply, error) {
	deadline, delays := time.Now().Add(c.endpoint.Patience), backoff.NewExponentialBackOff()
	timeouts := 0
	for failure, wait := c.limit(); ; {
		if failure != nil {
			if wait += mathrand.N(wait/4 + 1); time.Now().Add(wait).After(deadline) && !failure.timedOut {
				return nil, failure.after(wait)
			}
			if request.Retrying != nil {
				request.Retrying(failure, wait)
			}
			if err := bus.Sleep(ctx, wait); err != nil {
				return nil, err
			}
			if limited, more := c.limit(); limited != nil { // another call has met it meanwhile
				failure, wait = limited, more
				continue
			}
		}
		var reply *pb.Reply
		switch reply, failure = c.adapt(ctx, request); {
		case failure == nil:
			return finish(request, reply), nil
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case failure.Kind != Passing:
			return nil, failure
		}
		if failure.timedOut {
			if timeouts++; timeouts == maxTimeouts {
				failure.Kind = Refused
				return nil, failure
			}
		}
		if wait = cmp.Or(failure.Wait, delays.NextBackOff()); failure.Status == http.StatusTooManyRequests {
			c.slowDown(failure, wait)
		}
	}
}

// slowDown makes every call wait, so that each run need not hit the limit for itself.
func (c *Client) slowDown(limit *Error, wait time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if until := time.Now().Add(wait); until.After(c.resume) {
		c.limited, c.resume = limit, until
	}
}

func (c *Client) limit() (*Error, time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if left := time.Until(c.resume); left > 0 {
		return c.limited, left
	}
	return nil, 0
}

var wantsResponses = regexp.MustCompile(`(?i)/responses|Responses API`)

// adapt makes a call, and makes it differently if the refusal says how. It remembers only what then works.
func (c *Client) adapt(ctx context.Context, request Request) (*pb.Reply, *Error) {
	c.mu.Lock()
	h := c.habits[request.Model]
	c.mu.Unlock()
	h.responses = h.responses || c.endpoint.API == Responses
	// guessed is the refusal after which fields were dropped with no word that they were its cause.
	var guessed *Error
	for restored := false; ; {
		x := &exchange{request: request, habits: h}
		reply, err := x.call(context.WithValue(ctx, exchangeKey{}, x), c.api)
		if err == nil {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.habits[request.Model] = h
			return reply, nil
		}
		failure := c.endpoint.explain(err)
		names := func(field string) bool { return strings.Contains(failure.Error(), field) }
		named := slices.DeleteFunc(slices.Clone(x.replayed), func(field string) bool { return !names(field) })
		switch {
		case failure.Kind != Refused && failure.Kind != Misconfigured:
			return nil, failure
		case !h.responses && c.endpoint.API == "" && wantsResponses.MatchString(failure.Error()):
			h.responses = true
		case guessed != nil:
			return nil, guessed
		case !restored && slices.ContainsFunc(h.refuses, names): // an earlier guess was wrong
			h.refuses, restored = slices.DeleteFunc(slices.Clone(h.refuses), names), true
		case len(named) > 0:
			h.refuses, restored = slices.Concat(h.refuses, named), true
		case len(x.replayed) > 0 && failure.Kind == Refused:
			h.refuses, guessed = slices.Concat(h.refuses, x.replayed), failure
		default:
			return nil, failure
		}
	}
}
