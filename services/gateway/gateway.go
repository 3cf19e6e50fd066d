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
	// Model is for runs that name none. Empty chooses among those that the endpoint serves.
	Model string
	// Listings are by model name.
	Listings map[string]model.Listing
	Hosts    forge.Hosts
	Webhook  Webhook
	// OperatorToken and Issuer are as in access.Authenticator.
	OperatorToken string
	Issuer        *access.Issuer
	// Retention is how long a run that is created now is kept after its end. Zero is for ever.
	Retention time.Duration
	// Lease is how long a silent process keeps a job. Zero is queue.DefaultLease.
	Lease time.Duration
	// GitTimeout is how long a git host or a forge has to answer. Zero is DefaultGitTimeout.
	GitTimeout time.Duration
}

// A Gateway implements RunService and AdminService. Serve must run while it is in use.
type Gateway struct {
	pb.UnimplementedRunServiceServer
	pb.UnimplementedAdminServiceServer
	Settings
	Bus     *bus.Bus
	Sources tree.Cache
	Log     *slog.Logger

	catalog    catalog
	auth       access.Authenticator
	dispatcher *queue.Dispatcher
	index      index
	tenants    sync.Map
	fetches    *turns
	pushes     *turns
	sweepSoon  chan struct{}
	health     *health.Server
}

// New returns a gateway on a bus that bus.Create gave.
func New(settings Settings, b *bus.Bus, sources tree.Cache, log *slog.Logger) *Gateway {
	settings.Lease = cmp.Or(settings.Lease, queue.DefaultLease)
	settings.GitTimeout = cmp.Or(settings.GitTimeout, DefaultGitTimeout)
	return &Gateway{
		fetches:    newTurns(fetchesPerTenant),
		pushes:     newTurns(pushesPerTenant),
		Settings:   settings,
		Bus:        b,
		Sources:    sources,
		Log:        log,
		dispatcher: queue.NewDispatcher(b),
		sweepSoon:  make(chan struct{}, 1),
		health:     health.NewServer(),
		index:      index{turn: semaphore.NewWeighted(1), retention: settings.Retention},
		auth:       access.Authenticator{OperatorToken: settings.OperatorToken, Tokens: access.Tokens{Bus: b}, Issuer: settings.Issuer},
	}
}

// These are how many jobs of its own, and how many messages of each consumer, a gateway handles at once.
const (
	jobSlots      = 4
	consumerSlots = 16
	reminderSlots = 8
)

// Serve moves runs along until ctx ends.
func (g *Gateway) Serve(ctx context.Context) {
	for _, name := range bus.Queues {
		queue.Declare(ctx, g.Bus.Jobs, name, g.Lease, g.Log, bus.QueueSubject(name, "*"))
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
	loops.Go(func() {
		queue.Pool{Bus: g.Bus, Queue: bus.Publisher, Slots: publisherSlots, Handle: g.publish, Log: g.Log}.Serve(ctx)
	})
	queue.Pool{Bus: g.Bus, Queue: bus.Gateway, Slots: jobSlots, Handle: g.handle, Log: g.Log}.Serve(ctx)
}

// consume acknowledges each message only after handle has made its effect durable.
func (g *Gateway) consume(ctx context.Context, name string, handle func(context.Context, queue.Delivery) error, subjects ...string) {
	queue.Declare(ctx, g.Bus.Runs, name, g.Lease, g.Log, subjects...)
	queue.Consume(ctx, g.Bus.Runs, name, consumerSlots, g.Log, func(ctx context.Context, message queue.Delivery) {
		// Nearly all are short, and finishing one is quicker than waiting for its redelivery.
		ctx, stop := withGrace(ctx, queue.DefaultLease)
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

// collect applies the entry that closed a journal.
func (g *Gateway) collect(ctx context.Context, message queue.Delivery) error {
	run, job := bus.Address(message.Subject())
	// A service that may write only its own journals cannot answer for another's job.
	if !strings.HasPrefix(message.Subject(), bus.JournalSubject(run, job, "")) {
		return nil
	}
	in, err := g.readEnding(ctx, run, job, message.Data())
	if err == nil {
		_, err = g.apply(ctx, run, in)
	}
	if errors.Is(err, bus.ErrNotFound) || errors.Is(err, machine.ErrEarly) && time.Since(message.Time) > queue.StaleTime {
		return nil
	}
	return err
}

// readEnding turns a job's result, or its cancel, into an input.
func (g *Gateway) readEnding(ctx context.Context, run, job string, data []byte) (machine.Input, error) {
	entry := new(pb.Entry)
	if err := g.Bus.Decode(ctx, data, entry); err != nil {
		return nil, err
	}
	totals := entry.GetTotals()
	if entry.GetCancel() == nil {
		finished := machine.Finished{JobID: job, Result: entry.GetResult(), StoredBytes: totals.GetStoredBytes()}
		if entry.GetResult().GetModels() != nil {
			return g.chooseLate(ctx, run, finished)
		}
		return finished, nil
	}
	if totals == nil { // the journal is empty, or in stored format 1
		j, err := journal.Read(ctx, g.Bus, run, job)
		if err != nil {
			return nil, err
		}
		totals = j.Totals()
	}
	return machine.Settled{JobID: job, Usage: totals.GetUsage(), StoredBytes: totals.GetStoredBytes()}, nil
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
		err = g.store(ctx, next, sequence)
		if errors.Is(err, bus.ErrConflict) {
			continue
		}
		if err == nil {
			observe(ctx, record.GetRun(), next.GetRun())
		}
		return next.GetRun(), err
	}
}

// store appends a record if the one at sequence is still the newest.
func (g *Gateway) store(ctx context.Context, record *pb.Record, sequence uint64) error {
	subject := bus.StateSubject(record.GetRun().GetId())
	if _, err := g.Bus.Append(ctx, subject, subject, sequence, record); err != nil {
		return err
	}
	g.Log.Info("run changed", "run", record.GetRun().GetId(), "state", record.GetRun().GetState().String())
	return nil
}
