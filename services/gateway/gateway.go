// Package gateway is the service that owns run state. It serves the API, takes
// in results, queues jobs, and turns change sets into diffs and commits.
// A gateway keeps no truth of its own, so any number may run.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc/health"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/forge"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// Settings are the operator's choices.
type Settings struct {
	Policy
	Quotas
	// Model is for runs that name none.
	Model string
	// Listings are by model name.
	Listings map[string]model.Listing
	Hosts    forge.Hosts
	Webhook  Webhook
	// OperatorToken and Issuer are as in access.Door.
	OperatorToken string
	Issuer        *access.Issuer
	// Retention is how long a run that is created now is kept after its end. Zero is for ever.
	Retention time.Duration
	// Lease is how long a silent process keeps a job. Zero is queue.DefaultLease.
	Lease time.Duration
}

// A Gateway implements RunService and AdminService. Serve must run while it is in use.
type Gateway struct {
	pb.UnimplementedRunServiceServer
	pb.UnimplementedAdminServiceServer
	Settings
	Bus     *bus.Bus
	Sources tree.Cache
	Log     *slog.Logger

	door       access.Door
	dispatcher *queue.Dispatcher
	index      index
	tenants    sync.Map
	sweepSoon  chan struct{}
	health     *health.Server
}

// New returns a gateway on a bus that bus.Create gave.
func New(settings Settings, b *bus.Bus, sources tree.Cache, log *slog.Logger) *Gateway {
	settings.Lease = cmp.Or(settings.Lease, queue.DefaultLease)
	return &Gateway{
		Settings: settings, Bus: b, Sources: sources, Log: log, dispatcher: queue.NewDispatcher(b), sweepSoon: make(chan struct{}, 1), health: health.NewServer(), index: index{turn: semaphore.NewWeighted(1), retention: settings.Retention},
		door: access.Door{OperatorToken: settings.OperatorToken, Tokens: access.Tokens{Bus: b}, Issuer: settings.Issuer},
	}
}

// Serve moves runs along until ctx ends.
func (g *Gateway) Serve(ctx context.Context) {
	for _, service := range bus.Services {
		queue.Declare(ctx, g.Bus.Jobs, service, g.Lease, g.Log, bus.QueueSubject(service, "*"))
	}
	if prometheus.Register(collector{g}) == nil {
		defer prometheus.Unregister(collector{g})
	}
	var loops sync.WaitGroup
	defer loops.Wait()
	loops.Go(func() { g.consume(ctx, outboxName, g.dispatch, bus.States) })
	loops.Go(func() { g.consume(ctx, "results", g.collect, bus.Results, bus.Cancels) })
	loops.Go(func() { g.dispatcher.Serve(ctx, g.Log) })
	loops.Go(func() { g.sweep(ctx) })
	loops.Go(func() { g.remind(ctx, expiries, g.expire) })
	if g.Webhook.URL != "" {
		loops.Go(func() { g.remind(ctx, notices, g.announce) })
	}
	queue.Pool{Bus: g.Bus, Queue: bus.Gateway, Slots: 4, Handle: g.handle, Log: g.Log}.Serve(ctx)
}

// consume acknowledges each message only after handle has made its effect durable.
func (g *Gateway) consume(ctx context.Context, name string, handle func(context.Context, queue.Delivery) error, subjects ...string) {
	queue.Declare(ctx, g.Bus.Runs, name, g.Lease, g.Log, subjects...)
	queue.Consume(ctx, g.Bus.Runs, name, 16, g.Log, func(ctx context.Context, message queue.Delivery) {
		// These are short, and finishing one is quicker than waiting for its redelivery.
		ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), queue.DefaultLease)
		defer stop()
		if err := handle(ctx, message); err != nil {
			run, job := bus.Address(message.Subject())
			g.Log.Warn("will try again", "consumer", name, "run", run, "job", job, "error", err)
			_ = message.NakWithDelay(time.Second)
			return
		}
		_ = message.Ack()
	})
}

// collect applies the entry that closed a journal.
func (g *Gateway) collect(ctx context.Context, message queue.Delivery) error {
	run, job := bus.Address(message.Subject())
	// A service that may write only its own journals cannot answer for another's job.
	if !strings.HasPrefix(message.Subject(), bus.JournalSubject(run, job, "")) {
		return nil
	}
	entry := new(pb.Entry)
	err := g.Bus.Decode(ctx, message.Data(), entry)
	var in machine.Input = machine.Finished{JobID: job, Result: entry.GetResult()}
	if err == nil && entry.GetCancel() != nil {
		var j *journal.Journal
		if j, err = journal.Read(ctx, g.Bus, run, job); err == nil {
			in = machine.Settled{JobID: job, Usage: j.Usage()}
		}
	}
	if err == nil {
		_, err = g.apply(ctx, run, in)
	}
	if errors.Is(err, bus.ErrNotFound) || errors.Is(err, machine.ErrEarly) && time.Since(message.Time) > queue.StaleTime {
		return nil
	}
	return err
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
		if err = g.store(ctx, next, sequence); err == nil {
			observe(ctx, record.GetRun(), next.GetRun())
		}
		if !errors.Is(err, bus.ErrConflict) {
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
