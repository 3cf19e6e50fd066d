package queue

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// DefaultLease is how long a silent worker keeps a message before another gets it.
const DefaultLease = 10 * time.Second

const (
	// retryWait follows a request that NATS has failed.
	retryWait = 250 * time.Millisecond
	// readyPoll and consumerPoll are how often a worker looks whether it is ready, and whether its consumer exists.
	readyPoll        = 100 * time.Millisecond
	consumerPoll     = 50 * time.Millisecond
	pullTimeout      = 4 * time.Second
	renewalsPerLease = 4
)

// Declare makes or updates a durable consumer, and tries until NATS answers. Only a gateway may.
// There is no MaxDeliver, which drops a message silently, and no BackOff, which overrides the lease.
func Declare(ctx context.Context, stream jetstream.Stream, name string, lease time.Duration, log *slog.Logger, subjects ...string) {
	config := jetstream.ConsumerConfig{
		Durable:        name,
		FilterSubjects: subjects,
		AckPolicy:      jetstream.AckExplicitPolicy,
		AckWait:        lease,
		MaxAckPending:  -1,
	}
	complain := telemetry.Complaint(log.With("consumer", name), "cannot make a consumer; trying again")
	for ctx.Err() == nil {
		_, err := stream.CreateOrUpdateConsumer(ctx, config)
		complain(err)
		if err == nil {
			return
		}
		_ = bus.Sleep(ctx, retryWait)
	}
}

// A Delivery is a message, on a lease.
type Delivery struct {
	jetstream.Msg
	// Sequence and Time are of its storing.
	Sequence uint64
	Time     time.Time
}

// Consume calls handle for the messages of a declared consumer, in up to slots goroutines, until ctx ends,
// and renews their leases meanwhile. It fetches one message for each free slot, as a prefetched one would
// wait here while other workers idle.
func Consume(
	ctx context.Context,
	stream jetstream.Stream,
	name string,
	slots int,
	log *slog.Logger,
	handle func(context.Context, Delivery),
) {
	consume(ctx, stream, name, slots, log, nil, handle)
}

// consume is Consume that fetches nothing while ready, if there is one, is false.
func consume(
	ctx context.Context,
	stream jetstream.Stream,
	name string,
	slots int,
	log *slog.Logger,
	ready func() bool,
	handle func(context.Context, Delivery),
) {
	complain := telemetry.Complaint(log.With("consumer", name), "cannot fetch from NATS; trying again")
	var running sync.WaitGroup
	defer running.Wait()
	var consumer jetstream.Consumer
	busy := make(chan struct{}, slots)
	for ctx.Err() == nil {
		select {
		case busy <- struct{}{}:
		case <-ctx.Done():
			return
		}
		for ready != nil && !ready() && ctx.Err() == nil {
			_ = bus.Sleep(ctx, readyPoll)
		}
		var (
			delivery Delivery
			err      error
		)
		if consumer == nil {
			consumer, err = stream.Consumer(ctx, name)
		}
		if err == nil {
			delivery, err = pull(ctx, consumer)
		}
		if err == nil {
			complain(nil)
			running.Go(func() {
				defer func() { <-busy }()
				renewEvery := consumer.CachedInfo().Config.AckWait / renewalsPerLease
				stopRenewing := every(context.WithoutCancel(ctx), renewEvery, func() { _ = delivery.InProgress() })
				defer stopRenewing()
				defer telemetry.Recover(log.With("consumer", name), func() { _ = delivery.NakWithDelay(DefaultLease) })
				handle(ctx, delivery)
			})
			continue
		}
		<-busy
		if errors.Is(err, jetstream.ErrConsumerNotFound) { // a gateway is about to make it
			_ = bus.Sleep(ctx, consumerPoll)
			continue
		}
		complain(err)
		if !errors.Is(err, nats.ErrTimeout) && !errors.Is(err, context.DeadlineExceeded) {
			_ = bus.Sleep(ctx, retryWait)
		}
	}
}

func pull(ctx context.Context, consumer jetstream.Consumer) (Delivery, error) {
	// A pull that a restarted server has forgotten would otherwise never end.
	ctx, stop := context.WithTimeout(ctx, pullTimeout)
	defer stop()
	message, err := consumer.Next(jetstream.FetchContext(ctx))
	if err != nil {
		return Delivery{}, err
	}
	metadata, err := message.Metadata()
	if err != nil {
		return Delivery{}, err
	}
	return Delivery{Msg: message, Sequence: metadata.Sequence.Stream, Time: metadata.Timestamp}, nil
}

// every calls f at an interval, until ctx ends or stop is called.
func every(ctx context.Context, interval time.Duration, f func()) (stop func()) {
	ctx, stop = context.WithCancel(ctx)
	go func() {
		for bus.Sleep(ctx, interval) == nil {
			f()
		}
	}()
	return stop
}

// Recall makes every message that a consumer has handed out available at once. It is
// for a host that knows all earlier workers to be dead, and need not wait out their leases.
func Recall(ctx context.Context, b *bus.Bus) error {
	for _, stream := range []jetstream.Stream{b.Jobs, b.Runs} {
		consumers := stream.ListConsumers(ctx)
		var err error
		for consumer := range consumers.Info() {
			if consumer.NumAckPending > 0 && err == nil {
				_, err = stream.ResetConsumer(ctx, consumer.Name)
			}
		}
		if err := errors.Join(err, consumers.Err()); err != nil {
			return err
		}
	}
	return nil
}
