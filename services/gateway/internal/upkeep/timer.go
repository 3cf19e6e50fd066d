// Package upkeep is what a gateway does later, or unasked: it expires approvals, calls the webhook, and removes old runs.
// All of that goes through one durable timer.
package upkeep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// retryWait follows a failure that names no wait of its own.
const retryWait = time.Second

// A Kind is the name of a field in the task of a workerv1.Timer.
type Kind string

// The kinds that this package handles.
const (
	KindExpiry  Kind = "expiry"
	KindNotice  Kind = "notice"
	KindRemoval Kind = "removal"
)

// A Handler does a timer's task, and may be called more than once for it. Its error chooses what follows:
// nil or one from GiveUp ends the timer, one from Retry names a wait, and after any other it fires again in a second.
type Handler func(context.Context, *workerv1.Timer) error

// An outcomeError is a handler's choice of what follows.
type outcomeError struct {
	again time.Duration
	cause error
}

func (e outcomeError) Error() string { return fmt.Sprintf("fire again in %s: %v", e.again, e.cause) }

// Retry has a timer fire again after a wait. The cause is logged, unless it is nil.
func Retry(after time.Duration, cause error) error {
	return outcomeError{again: max(after, time.Millisecond), cause: cause}
}

// GiveUp ends a timer whose task has failed, and logs the cause.
func GiveUp(cause error) error { return outcomeError{cause: cause} }

// A TimerStore keeps timers, and hands each to one gateway when it is due.
type TimerStore interface {
	Set(context.Context, *workerv1.Timer) error
	Serve(context.Context, map[string]store.FireFunc)
}

// A Timer runs tasks at their time, on any gateway, whatever has crashed meanwhile.
// Each kind has slots of its own, so a slow webhook holds up no expiry.
type Timer struct {
	timers TimerStore
	log    *slog.Logger
	byKind map[string]store.FireFunc
}

// NewTimer returns one that handles no kind yet.
func NewTimer(timers TimerStore, log *slog.Logger) *Timer {
	return &Timer{timers: timers, log: log, byKind: map[string]store.FireFunc{}}
}

// Set stores a timer, which needs an id and a task.
func (t *Timer) Set(ctx context.Context, timer *workerv1.Timer) error {
	return t.timers.Set(ctx, timer)
}

// Handle names the handler of a kind. Call it before Serve.
func (t *Timer) Handle(kind Kind, handle Handler) {
	t.byKind[string(kind)] = func(ctx context.Context, timer *workerv1.Timer) time.Duration {
		outcome := outcomeOf(handle(ctx, timer))
		if outcome.cause != nil && ctx.Err() == nil {
			t.log.Warn("a timer's task failed", "kind", kind, "id", timer.GetId(),
				"error", outcome.cause, "again_in", outcome.again.String())
		}
		return outcome.again
	}
}

// Serve fires timers until ctx ends.
func (t *Timer) Serve(ctx context.Context) { t.timers.Serve(ctx, t.byKind) }

func outcomeOf(err error) outcomeError {
	chosen, isChosen := errors.AsType[outcomeError](err)
	switch {
	case err == nil:
		return outcomeError{}
	case isChosen:
		return chosen
	case errors.Is(err, store.ErrUndecodable): // it would fail for ever
		return outcomeError{cause: err}
	}
	return outcomeError{again: retryWait, cause: err}
}

// stateID is the id of a timer that follows from one stored state.
func stateID(run *pb.Run, sequence uint64) string { return fmt.Sprintf("%s-%d", run.GetId(), sequence) }
