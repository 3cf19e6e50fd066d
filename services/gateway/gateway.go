// Package gateway is the service that owns run state. It serves the API, takes
// in results, queues jobs, and turns change sets into diffs and commits.
// A gateway keeps no truth of its own, so any number may run.
//
// This package only wires together those in internal, which do the work.
package gateway

import (
	"context"
	"io"
	"log/slog"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/api"
	"github.com/greenlight/greenlight/services/gateway/internal/artifact"
	"github.com/greenlight/greenlight/services/gateway/internal/create"
	"github.com/greenlight/greenlight/services/gateway/internal/delivery"
	"github.com/greenlight/greenlight/services/gateway/internal/forge/loop"
	"github.com/greenlight/greenlight/services/gateway/internal/quota"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
	"github.com/greenlight/greenlight/services/gateway/internal/upkeep"
	"github.com/greenlight/greenlight/services/gateway/internal/web/session"
)

// jobSlots is how many diffs and commits a gateway makes at once.
const jobSlots = 4

// A Gateway is the service. Serve must run while its servers are in use.
type Gateway struct {
	store *store.Store

	// These answer calls.
	guard          api.Guard
	runService     api.RunService
	adminService   api.AdminService
	batchService   api.BatchService
	sessionService api.SessionService
	health         *health.Server
	page           session.Options

	// These work in the background.
	timer        *upkeep.Timer
	idleHooks    []store.IdleHook
	retention    upkeep.Retention
	housekeeping upkeep.Housekeeping
	models       create.Models
	committer    delivery.Committer
	publisher    *delivery.Publisher
	loop         *loop.Loop
}

// New returns a gateway on a bus that bus.Create gave. Only the store gets the bus as such; to the others it is a store of blobs or keys.
func New(settings Settings, b *bus.Bus, copies tree.Cache, log *slog.Logger) *Gateway {
	stored := store.New(b, store.Options{Lease: settings.Lease, Retention: settings.Retention, Log: log})
	timer := upkeep.NewTimer(stored.Timers, log)
	retention := upkeep.Retention{Timer: timer, Runs: stored.Runs, Batches: stored.Batches, Blobs: b, Copies: copies, Log: log}
	quotas := &quota.Keeper{Quotas: settings.Quotas, Runs: stored.Index, Sources: b}
	remotes := delivery.NewRemotes(settings.Hosts, settings.Policy, settings.GitTimeout)
	sources := delivery.Sources{Remotes: remotes, Quotas: quotas, Holds: retention, Blobs: b}
	committer := delivery.Committer{Identity: settings.Identity, Sources: copies, Blobs: b}
	presenter := artifact.Presenter{Blobs: b}
	tokens := access.Tokens{Store: stored.Tokens}
	callers := access.Authenticator{
		OperatorToken:   settings.OperatorToken,
		Tokens:          tokens,
		Issuer:          settings.Issuer,
		Sessions:        stored.Sessions,
		SessionLifetime: settings.SessionLifetime,
	}

	models := create.Models{Policy: settings.Policy, Default: settings.Model, Listings: settings.Listings, Catalog: stored.Catalog}
	specs := create.Specs{Policy: settings.Policy, Quotas: quotas, Remotes: remotes, Sources: copies, Models: models}
	creator := &create.Creator{
		Specs:   specs,
		Sources: sources,
		Forks:   create.Forks{Specs: specs, History: stored.Runs, Holds: retention, Blobs: b},
		FollowUps: create.FollowUps{
			Specs:    specs,
			Lineages: create.Lineages{Runs: stored.Runs, Index: stored.Index},
			Branches: delivery.Branches{Sources: sources, Copies: copies, Blobs: b},
		},
		Patches:   committer,
		Quotas:    quotas,
		Runs:      stored.Runs,
		Retention: settings.Retention,
	}

	g := &Gateway{
		store:        stored,
		health:       health.NewServer(),
		timer:        timer,
		retention:    retention,
		housekeeping: upkeep.Housekeeping{Copies: copies, Index: stored.Index, Log: log},
		models:       models,
		committer:    committer,
		publisher:    delivery.NewPublisher(remotes, copies, b),
	}
	g.guard = api.Guard{
		Callers:        callers,
		Rates:          quotas,
		Runs:           stored.Runs,
		NoSelfApproval: settings.NoSelfApproval,
		Log:            log,
	}
	g.runService = newRunService(settings, stored, b, creator, presenter)
	g.batchService = newBatchService(settings, stored, b, creator, log)
	g.loop = g.newLoop(settings, remotes, log)
	g.adminService = api.AdminService{
		Tokens:      api.Tokens{Tokens: tokens, Log: log},
		Backups:     api.Backups{Store: b.Backups()},
		KeyRotation: api.KeyRotation{Keys: b.Keys(), Log: log},
	}
	pages := &api.Pages{URL: settings.pageAddress()}
	g.sessionService = api.SessionService{Sessions: api.Sessions{Callers: callers, Rates: quotas, Pages: pages, Log: log}, Pages: pages}
	g.page = session.Options{URL: settings.PageURL, Name: b.Installation(), Issuer: settings.Issuer}

	g.addTask(upkeep.KindRemoval, retention)
	g.addTask(upkeep.KindExpiry, upkeep.Expiry{Timer: timer, Runs: stored.Runs})
	if settings.Webhook.URL != "" {
		settings.Webhook.PageURL = settings.pageAddress()
		g.addTask(upkeep.KindNotice, upkeep.Notices{Timer: timer, Webhook: settings.Webhook, Runs: stored.Runs, Presenter: presenter})
	}
	return g
}

// A task sets a timer when a run waits or has ended, and acts when that fires.
type task interface {
	Schedule(ctx context.Context, record *pb.Record, sequence uint64) error
	Fire(context.Context, *workerv1.Timer) error
}

func (g *Gateway) addTask(kind upkeep.Kind, t task) {
	g.idleHooks = append(g.idleHooks, t.Schedule)
	g.timer.Handle(kind, t.Fire)
}

// Serve moves runs along until ctx ends.
func (g *Gateway) Serve(ctx context.Context) {
	g.store.DeclareQueues(ctx)
	collector := g.store.Collector()
	if err := prometheus.Register(collector); err == nil { // of several gateways in one process, the first reports
		defer prometheus.Unregister(collector)
	}
	var loops sync.WaitGroup
	loops.Go(func() { g.store.ServeOutbox(ctx, g.idleHooks...) })
	loops.Go(func() { g.store.ServeResults(ctx, g.models.ChooseLate) })
	loops.Go(func() { g.store.Work(ctx, bus.Gateway, jobSlots, g.doJob) })
	loops.Go(func() { g.store.Work(ctx, bus.Publisher, delivery.PublisherSlots, g.publisher.Publish) })
	loops.Go(func() { g.timer.Serve(ctx) })
	loops.Go(func() { g.housekeeping.Serve(ctx) })
	loops.Go(func() { g.batchService.Scheduler.Serve(ctx) })
	loops.Go(func() { g.loop.Serve(ctx) })
	loops.Wait()
}

func (g *Gateway) doJob(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	switch work.Job().GetKind() {
	case pb.JobKind_JOB_KIND_INSPECT:
		return g.committer.Inspect(ctx, work)
	case pb.JobKind_JOB_KIND_DRAFT:
		return g.committer.Draft(ctx, work)
	case pb.JobKind_JOB_KIND_PUBLISH: // queued under stored format 1, which had no queue for these
		return g.publisher.Publish(ctx, work)
	default:
		return g.committer.Deliver(ctx, work)
	}
}

// Server returns a gRPC server for the gateway, with reflection and health.
func (g *Gateway) Server(options ...grpc.ServerOption) *grpc.Server {
	server := api.NewServer(g.guard, options...)
	pb.RegisterRunServiceServer(server, g.runService)
	pb.RegisterBatchServiceServer(server, g.batchService)
	pb.RegisterAdminServiceServer(server, g.adminService)
	sessionv1.RegisterSessionServiceServer(server, g.sessionService)
	g.health.SetServingStatus(pb.RunService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, g.health)
	return server
}

// SetHealth sets what the health service answers.
func (g *Gateway) SetHealth(well bool) {
	if well {
		g.health.Resume()
	} else {
		g.health.Shutdown()
	}
}

// Restore fills an empty store from a backup, and returns how many runs that held. Serve must not run meanwhile.
func (g *Gateway) Restore(ctx context.Context, backup io.ReadSeeker) (int, error) {
	return g.store.Restore(ctx, backup, g.retention.CheckHoldLater)
}
