package model

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// A Client calls one endpoint. It is safe for concurrent use, and what one call learns serves all.
type Client struct {
	endpoint Endpoint
	provider Provider

	capabilities capabilityCache
	rateLimit    rateLimit
	ollama       ollama
	// reached is set once anything has answered.
	reached atomic.Bool
}

// New returns a client. It makes no call.
func New(endpoint Endpoint, provider Provider) *Client {
	return &Client{endpoint: endpoint, provider: provider, ollama: ollama{endpoint: endpoint}}
}

// Endpoint is where the client calls.
func (c *Client) Endpoint() Endpoint { return c.endpoint }

// Reached reports whether the endpoint has ever answered this client.
func (c *Client) Reached() bool { return c.endpoint.Known || c.reached.Load() }

// listTimeout bounds the wait for an endpoint's list of models.
const listTimeout = 30 * time.Second

// Models lists what the endpoint serves, for a run that names no model. An error is an *Error.
func (c *Client) Models(ctx context.Context) ([]*workerv1.Model, error) {
	ctx, stop := context.WithTimeout(ctx, listTimeout)
	defer stop()
	served, err := c.provider.Models(ctx)
	if err != nil {
		failure := c.endpoint.explain(err)
		failure.text = "no model is named with --model, and the endpoint gave no list to choose from: " + failure.text
		return nil, failure
	}
	c.reached.Store(true)
	return served, nil
}

const (
	// maxLostTries is how many tries in a row may be lost, as each may be billed.
	maxLostTries = 3
	// minWorkTime tells a try that the model was working on from one that an outage ended at once.
	minWorkTime = time.Second
)

// Complete returns the model's reply. An error is an *Error, unless ctx has ended or Request.Lost gave it.
func (c *Client) Complete(ctx context.Context, request Request) (*pb.Reply, error) {
	deadline := time.Now().Add(c.endpoint.Patience)
	delays := backoff.NewExponentialBackOff()
	lost, cutShort := 0, 0
	for {
		if err := c.awaitRateLimit(ctx, request, deadline); err != nil {
			return nil, err
		}
		started, key := time.Now(), c.endpoint.Key()
		reply, failure := c.negotiate(ctx, request)
		if failure == nil {
			c.reached.Store(true)
			mend(request, reply)
			reply.Window = c.ollama.window(ctx, request.Model)
			return reply, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if failure.Status != 0 {
			c.reached.Store(true)
		}
		if failure.Usage != nil {
			lost++
			if err := reportLost(request, failure); err != nil {
				return nil, err
			}
		}
		wasWorking := failure.silent || failure.broken && time.Since(started) >= minWorkTime
		if wasWorking {
			cutShort++
		}

		wait := cmp.Or(failure.Wait, delays.NextBackOff())
		switch {
		case failure.Status == http.StatusUnauthorized && c.endpoint.Key() != key:
			continue // the key was rotated during the call
		case failure.Kind != Transient:
			return nil, failure
		case cutShort == maxLostTries: // whatever ends this call will end the next, so waiting would only cost more
			return nil, failure.forPerson()
		case lost == maxLostTries:
			return nil, failure.after(wait)
		case wasWorking: // its time is not held against the next try
			deadline = time.Now().Add(c.endpoint.Patience + 2*wait)
		case failure.Status == http.StatusTooManyRequests:
			c.rateLimit.set(failure, wait)
		}
		if err := pause(ctx, request, failure, wait, deadline); err != nil {
			return nil, err
		}
	}
}

func reportLost(request Request, failure *Error) error {
	if request.Lost == nil {
		return nil
	}
	usage := failure.Usage
	usage.ModelCalls, usage.LostCalls = 1, 1
	if usage.GetInputTokens() == 0 {
		usage.InputTokens = uint64(request.Size() / bytesPerToken)
		usage.Estimated = true
	}
	return request.Lost(usage, failure)
}

// pause waits before the next try, or returns the failure if that would pass the deadline.
func pause(ctx context.Context, request Request, failure *Error, wait time.Duration, deadline time.Time) error {
	wait += rand.N(wait/4 + 1)
	if time.Now().Add(wait).After(deadline) {
		return failure.after(wait)
	}
	if request.Retrying != nil {
		request.Retrying(failure, wait)
	}
	return bus.Sleep(ctx, wait)
}

func (c *Client) awaitRateLimit(ctx context.Context, request Request, deadline time.Time) error {
	for {
		failure, wait := c.rateLimit.get()
		if failure == nil {
			return nil
		}
		if err := pause(ctx, request, failure, wait, deadline); err != nil {
			return err
		}
	}
}

// A rateLimit makes every call wait, so that each run need not hit the limit for itself.
type rateLimit struct {
	mu      sync.Mutex
	failure *Error
	until   time.Time
}

func (r *rateLimit) set(failure *Error, wait time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	until := time.Now().Add(wait)
	if until.After(r.until) {
		r.failure, r.until = failure, until
	}
}

// get returns the limit that holds now, if any, and how much longer it does.
func (r *rateLimit) get() (*Error, time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	left := time.Until(r.until)
	if left <= 0 {
		return nil, 0
	}
	return r.failure, left
}
