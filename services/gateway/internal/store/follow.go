package store

import (
	"context"
	"errors"
	"time"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
)

const (
	// followerSlots is how many messages of each consumer a gateway handles at once.
	followerSlots = 16
	// redeliveryWait follows a message whose handling has failed.
	redeliveryWait = time.Second
)

// follow hands each message under some subjects of the runs' stream to one gateway, until ctx ends.
// A message is acknowledged only after handle has made its effect durable.
func (s *Store) follow(ctx context.Context, consumer string, handle func(context.Context, queue.Delivery) error, subjects ...string) {
	queue.Declare(ctx, s.bus.Runs, consumer, s.lease, s.log, subjects...)
	queue.Consume(ctx, s.bus.Runs, consumer, followerSlots, s.log, func(ctx context.Context, message queue.Delivery) {
		// Nearly all are short, and finishing one is quicker than waiting for its redelivery.
		ctx, stop := withGrace(ctx, queue.DefaultLease)
		defer stop()
		run, job := bus.Address(message.Subject())
		err := handle(ctx, message)
		switch {
		case err == nil:
			_ = message.Ack()
		case errors.Is(err, ErrUndecodable):
			s.log.Error("a message is passed over", "consumer", consumer, "run", run, "job", job, "error", err)
			_ = message.Ack()
		default:
			s.log.Warn("will try again", "consumer", consumer, "run", run, "job", job, "error", err)
			_ = message.NakWithDelay(redeliveryWait)
		}
	})
}

// withGrace gives a context that ends some time after its parent does.
func withGrace(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	unhook := context.AfterFunc(parent, func() {
		_ = bus.Sleep(ctx, grace)
		cancel()
	})
	return ctx, func() {
		unhook()
		cancel()
	}
}
