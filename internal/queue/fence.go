package queue

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
)

// watchFence aborts the work when the job is cancelled, or another worker claims it.
//
// This only saves time and money. The fence itself is the conditional append, so a worker
// that misses the word finishes the call or command in hand, and then cannot record it.
func watchFence(ctx context.Context, work *Work, abort context.CancelCauseFunc) (stop func(), err error) {
	conn := work.Bus.JS.Conn()
	cancels, err := conn.Subscribe(bus.Stored(bus.JournalSubject(work.Job(), "cancel")), func(*nats.Msg) {
		abort(journal.ErrFenced)
	})
	if err != nil {
		return nil, err
	}
	claimed := make(chan *nats.Msg, 8)
	claims, err := conn.ChanSubscribe(bus.Stored(bus.JournalSubject(work.Job(), "claim")), claimed)
	if err != nil {
		return nil, errors.Join(err, cancels.Unsubscribe())
	}
	reconnected := conn.StatusChanged(nats.CONNECTED)

	ctx, stopChecking := context.WithCancel(ctx)
	go func() {
		defer conn.RemoveStatusListener(reconnected)
		// The journal is read only when word may have been missed, as before the subscriptions,
		// or may be of this worker's own claim.
		for !isFenced(ctx, work.Journal) {
			select {
			case <-claimed:
			case <-reconnected:
			case <-ctx.Done():
				return
			}
		}
		abort(journal.ErrFenced)
	}()
	return func() {
		stopChecking()
		// These fail only once the connection has closed.
		_ = cancels.Unsubscribe()
		_ = claims.Unsubscribe()
	}, nil
}

// isFenced asks until NATS answers or ctx ends.
func isFenced(ctx context.Context, j *journal.Journal) bool {
	for {
		err := j.Check(ctx)
		if err == nil || errors.Is(err, journal.ErrFenced) {
			return err != nil
		}
		if bus.Sleep(ctx, retryWait) != nil {
			return false
		}
	}
}
