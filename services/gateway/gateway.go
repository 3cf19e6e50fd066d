// Package gateway is the service that owns run state. It serves the API, takes
// in results, queues jobs, and turns change sets into diffs and commits.
// A gateway keeps no truth of its own, so any number may run.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/forge"
	"github.com/greenlight/greenlight/services/gateway/machine"
)

// Settings are the operator's choices.
type Settings struct {
	// Sandboxes are the back ends that a run may ask for. The first is the default.
	Sandboxes []pb.Sandbox
	// Model is for runs that name none.
	Model string
	// Listings are by model name.
	Listings map[string]model.Listing
	// Images are globs of those that runs may use. None allows any.
	Images []string
	Hosts  forge.Hosts
	// MaxAutoApprove caps what runs ask for. Zero allows all.
	MaxAutoApprove pb.AutoApprove
	Risks          []*pb.RiskRule
	Webhook        Webhook
}

// A Gateway implements RunService. Serve must run while it is in use.
type Gateway struct {
	pb.UnimplementedRunServiceServer
	Settings
	Bus     *bus.Bus
	Sources tree.Cache
	Log     *slog.Logger

	index    index
	watchers watchers
}

// Serve moves runs along until ctx ends.
func (g *Gateway) Serve(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return g.consume(ctx, "outbox", []string{bus.States}, g.dispatch) })
	group.Go(func() error { return g.consume(ctx, "results", []string{bus.Results, bus.Cancels}, g.collect) })
	group.Go(func() error { return g.remind(ctx, expiries, g.expire) })
	if g.Webhook.URL != "" {
		group.Go(func() error { return g.remind(ctx, notices, g.announce) })
	}
	group.Go(func() error { return g.watchers.wake(ctx, g.Bus) })
	group.Go(func() error {
		return queue.Pool{Bus: g.Bus, Queue: queue.Gateway, Slots: 4, Handle: g.handle, Log: g.Log}.Serve(ctx)
	})
	return group.Wait()
}

// consume acknowledges each message only after handle has made its effect durable.
func (g *Gateway) consume(ctx context.Context, name string, subjects []string, handle func(context.Context, jetstream.Msg) error) error {
	config := jetstream.ConsumerConfig{Durable: name, FilterSubjects: subjects, AckPolicy: jetstream.AckExplicitPolicy, AckWait: queue.Lease}
	return queue.Consume(ctx, g.Bus.Runs, config, 16, g.Log, func(ctx context.Context, message jetstream.Msg) {
		// These are short, and finishing one is quicker than waiting for its redelivery.
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), queue.Lease)
		defer stop()
		if err := handle(ctx, message); err != nil {
			g.Log.Warn("will try again", "consumer", name, "subject", message.Subject(), "error", err)
			_ = message.NakWithDelay(time.Second)
			return
		}
		_ = message.Ack()
	})
}

// dispatch is the outbox: a job is queued from the stored state that names it,
// so no crash can fall between "approved" and "queued".
func (g *Gateway) dispatch(ctx context.Context, message jetstream.Msg) error {
	record := new(pb.Record)
	if err := g.Bus.Decode(ctx, message.Data(), record); err != nil {
		return err
	}
	if cancelled := record.GetCancelled(); cancelled != nil {
		return journal.Cancel(ctx, g.Bus, cancelled.GetRunId(), cancelled.GetId())
	}
	if record.GetJob() != nil {
		return queue.Publish(ctx, g.Bus, record.GetJob())
	}
	return g.queueReminders(ctx, message, record.GetRun())
}

// collect applies the entry that closed a journal.
func (g *Gateway) collect(ctx context.Context, message jetstream.Msg) error {
	entry := new(pb.Entry)
	if err := g.Bus.Decode(ctx, message.Data(), entry); err != nil {
		return err
	}
	run, job := bus.Address(message.Subject())
	var in machine.Input = machine.Finished{JobID: job, Result: entry.GetResult()}
	if entry.GetCancel() != nil {
		j, err := journal.Read(ctx, g.Bus, run, job)
		if err != nil {
			return err
		}
		in = machine.Settled{JobID: job, Usage: j.Usage()}
	}
	if _, err := g.apply(ctx, run, in); !errors.Is(err, bus.ErrNotFound) {
		return err
	}
	return nil
}

// apply stores what follows from an input, and returns the run as it then stands.
func (g *Gateway) apply(ctx context.Context, id string, in machine.Input) (*pb.Run, error) {
	for {
		record, sequence, err := g.Bus.Record(ctx, id)
		if err != nil {
			return nil, err
		}
		next, err := machine.Decide(record, in, time.Now())
		if next == nil {
			return record.GetRun(), err
		}
		if err := g.store(ctx, next, sequence); !errors.Is(err, bus.ErrConflict) {
			return next.GetRun(), err
		}
	}
}

// store appends a record if the one at sequence is still the newest.
func (g *Gateway) store(ctx context.Context, record *pb.Record, sequence uint64) error {
	subject := bus.StateSubject(record.GetRun().GetId())
	_, err := g.Bus.Append(ctx, subject, subject, sequence, record)
	if err == nil {
		g.Log.Info("run changed", "run", record.GetRun().GetId(), "state", record.GetRun().GetState().String())
	}
	return err
}
