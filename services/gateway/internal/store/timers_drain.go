package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/greenlight/greenlight/internal/bus"
)

const (
	// transitWait bounds the wait for a timer that NATS has handed out, as another gateway may be the one that has it.
	transitWait = 500 * time.Millisecond
	drainPoll   = 5 * time.Millisecond
)

// drain waits until a queue's newest timer has reached this gateway. NATS counts a timer as taken once it is sent,
// and one that is still on its way when the pull ends would wait for the next gateway.
func (t *Timers) drain(ctx context.Context, kind string, received *highWaterMark) {
	deadline := time.Now().Add(transitWait)
	for t.bus.JS.Conn().IsConnected() {
		newest, err := t.bus.Jobs.GetLastMsgForSubject(ctx, timerSubject(kind))
		if err != nil || received.reached(newest.Sequence) {
			return
		}
		if t.hasUnsent(ctx, kind) {
			deadline = time.Now().Add(transitWait)
		}
		if time.Now().After(deadline) || bus.Sleep(ctx, drainPoll) != nil {
			return
		}
	}
}

// hasUnsent reports whether a queue is known to have a timer that NATS has handed to no gateway.
func (t *Timers) hasUnsent(ctx context.Context, kind string) bool {
	consumer, err := t.bus.Jobs.Consumer(ctx, timerConsumer(kind))
	if err != nil {
		return errors.Is(err, jetstream.ErrConsumerNotFound) // it is being declared
	}
	return consumer.CachedInfo().NumPending > 0
}

// A highWaterMark is the highest sequence that several goroutines have seen.
type highWaterMark struct {
	mu       sync.Mutex
	sequence uint64
}

func (m *highWaterMark) raise(sequence uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.sequence = max(m.sequence, sequence)
}

func (m *highWaterMark) reached(sequence uint64) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.sequence >= sequence
}
