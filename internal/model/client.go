package model

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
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

// Complete returns the model's reply. An error is an *Error, unless ctx has ended or Request.Lost gave it.
func (c *Client) Complete(ctx context.Context, request Request) (*pb.Reply, error) {
	retries := newRetries(request, c.endpoint.Patience, &c.rateLimit)
	unfinished := 0
	for {
		if err := retries.awaitRateLimit(ctx); err != nil {
			return nil, err
		}
		started, key := time.Now(), c.endpoint.Key()
		reply, failure := c.negotiate(ctx, request)
		if failure == nil {
			c.reached.Store(true)
			mend(request, reply)
			reply.Window = c.ollama.window(ctx, request.Model)
			reply.CutOff = reply.GetCutOff() || c.endpoint.reachedLimit(reply)
			return reply, nil
		}
		if failure.Status != 0 {
			c.reached.Store(true)
		}

		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case failure.Status == http.StatusUnauthorized && c.endpoint.Key() != key:
			continue // the key was rotated during the call
		case failure.noFinishReason:
			unfinished++
			if unfinished == 2 { // this server may never give one in a stream
				c.capabilities.refuse(request.Model, Stream)
			}
		}
		if err := retries.after(ctx, failure, time.Since(started)); err != nil {
			return nil, err
		}
	}
}
