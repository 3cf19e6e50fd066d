package model

import (
	"cmp"
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

const (
	// maxLostTries is how many tries in a row may be lost, as each may be billed.
	maxLostTries = 3
	// minWorkTime tells a try that the model was working on from one that an outage ended at once.
	minWorkTime = time.Second
)

// retries decide whether one request is tried again, and when.
type retries struct {
	request   Request
	patience  time.Duration
	deadline  time.Time
	delays    backoff.BackOff
	rateLimit *rateLimit
	// lost counts the tries that may have been billed, and cutShort those of them that ended while the model worked.
	lost, cutShort int
}

func newRetries(request Request, patience time.Duration, limit *rateLimit) *retries {
	return &retries{
		request: request, patience: patience, deadline: time.Now().Add(patience),
		delays: backoff.NewExponentialBackOff(), rateLimit: limit,
	}
}

// after takes a failed try and how long it took. It returns nil when it is time for the next, or else the call's error.
func (r *retries) after(ctx context.Context, failure *Error, took time.Duration) error {
	if failure.Usage == nil && upstreamDropped(failure, took) {
		failure.Usage = new(pb.Usage)
	}
	if failure.Usage != nil {
		r.lost++
		if err := r.reportLost(failure); err != nil {
			return err
		}
	}
	wasWorking := failure.silent || failure.broken && took >= minWorkTime
	if wasWorking {
		r.cutShort++
	}

	wait := cmp.Or(failure.Wait, r.delays.NextBackOff())
	switch {
	case failure.Kind != Transient:
		return failure
	case r.cutShort == maxLostTries: // whatever ended these will end the next, so waiting would only cost more
		return failure.forPerson()
	case r.lost == maxLostTries:
		return failure.after(wait)
	case wasWorking: // its time is not held against the next try
		r.deadline = time.Now().Add(r.patience + 2*wait)
	case failure.Status == http.StatusTooManyRequests:
		r.rateLimit.set(failure, wait)
	}
	return r.pause(ctx, failure, wait)
}

// upstreamDropped reports whether a failure may be a proxy's word that the model's connection broke while it worked.
// An overloaded service gives the same statuses, but soon.
func upstreamDropped(failure *Error, took time.Duration) bool {
	const statusCloudflareUnknown, longWait = 520, 20 * time.Second
	if failure.Kind != Transient || failure.Status < http.StatusInternalServerError {
		return false
	}
	badGateway := failure.Status == http.StatusBadGateway || failure.Status == statusCloudflareUnknown
	return took >= longWait || badGateway && took >= minWorkTime
}

func (r *retries) reportLost(failure *Error) error {
	if r.request.Lost == nil {
		return nil
	}
	usage := failure.Usage
	usage.ModelCalls, usage.LostCalls = 1, 1
	if usage.GetInputTokens() == 0 {
		usage.InputTokens = uint64(r.request.Size() / bytesPerToken)
		usage.Estimated = true
	}
	return r.request.Lost(usage, failure)
}

// pause waits before the next try, or returns the failure if that would pass the deadline.
func (r *retries) pause(ctx context.Context, failure *Error, wait time.Duration) error {
	wait += rand.N(wait/4 + 1)
	if time.Now().Add(wait).After(r.deadline) {
		return failure.after(wait)
	}
	if r.request.Retrying != nil {
		r.request.Retrying(failure, wait)
	}
	err := bus.Sleep(ctx, wait)
	if err != nil || r.request.Waited == nil {
		return err
	}
	return r.request.Waited()
}

func (r *retries) awaitRateLimit(ctx context.Context) error {
	for {
		failure, wait := r.rateLimit.get()
		if failure == nil {
			return nil
		}
		if err := r.pause(ctx, failure, wait); err != nil {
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
