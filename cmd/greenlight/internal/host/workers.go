package host

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/telemetry"
	"github.com/greenlight/greenlight/services/executor"
	"github.com/greenlight/greenlight/services/planner"
	"github.com/greenlight/greenlight/services/verifier"
)

// lightSlots is for jobs that need no sandbox, and mostly wait for the model.
const lightSlots = 32

const sweepInterval = 20 * time.Second

func (h *Host) startWorkers(ctx context.Context) error {
	// A worker among others may start in the middle of an outage, so it does not take one for a wrong setting.
	distributed := h.config.NATS.URL != ""
	endpoint := h.config.Endpoint
	endpoint.Known = distributed
	client := ModelClient(endpoint)
	hasWorkers := !slices.Equal(h.config.Services, []string{bus.Gateway})
	if hasWorkers && !h.config.NoModel && endpoint.Check() == nil {
		stop, err := agent.ServeModels(ctx, h.bus, client)
		if err != nil {
			return err
		}
		h.onClose(stop)
	}
	if h.has(bus.Planner) {
		worker := planner.Planner{Model: client, Sources: h.sources}
		h.serveQueue(ctx, queue.Pool{Queue: bus.Planner, Slots: lightSlots, Handle: worker.Handle}, "planner", "summary")
	}
	if h.has(bus.Verifier) {
		worker := verifier.Verifier{Model: client, Sources: h.sources}
		h.serveQueue(ctx, queue.Pool{Queue: bus.Verifier, Slots: lightSlots, Handle: worker.Handle}, "reviewer")
	}
	if h.has(bus.Executor) {
		h.serveQueue(ctx, h.executorPool(ctx, client, distributed), "executor")
	}
	return nil
}

// serveQueue works on a pool's queue until ctx ends. roles are those in which its jobs call a model.
func (h *Host) serveQueue(ctx context.Context, pool queue.Pool, roles ...string) {
	pool.Bus = h.bus
	pool.Log = h.config.Log
	if h.config.NoModel {
		pool.Takes = func(run *pb.Run) bool { return !runs.CallsModels(run.GetSpec()) }
	}
	agent.Expect(roles...)
	h.background(func() { pool.Serve(ctx) })
}

func (h *Host) executorPool(ctx context.Context, client *model.Client, distributed bool) queue.Pool {
	worker := executor.Executor{
		Model:        client,
		Sources:      h.sources,
		Backends:     h.backends(ctx, distributed),
		Networks:     h.config.Networks,
		Upstream:     httpproxy.FromEnvironment().ProxyFunc(),
		Secrets:      h.config.Secrets,
		Provisions:   h.config.Provisions,
		BaselineWait: h.config.BaselineWait,
	}
	pool := queue.Pool{Queue: bus.Executor, Slots: h.config.Slots, Handle: worker.Handle}
	if !h.config.Gateway.NoThrowaway {
		pool.Beside = worker.ServeThrowaways(h.bus, h.config.Log)
	}
	if distributed { // another executor's engine may be well
		pool.Ready = func() bool { return !h.engineDown.Load() }
	}
	return pool
}

func (h *Host) backends(ctx context.Context, distributed bool) map[pb.Sandbox]executor.Backend {
	engine := &executor.Docker{
		Installation: h.bus.Installation(),
		Limits:       h.config.Limits,
		Provisions:   h.config.Provisions,
		SetupNetwork: h.config.SetupNetwork,
		Runtime:      h.config.Runtime,
		Known:        distributed,
	}
	if !h.config.Temporary { // such a store will be gone before it could drop a hold
		engine.Retention = executor.Retention{Folder: h.config.DataDir, Stored: h.bus.Held}
	}
	h.onClose(engine.Close)
	local := executor.Local{Cache: filepath.Join(h.config.DataDir, localCacheName), Provisions: h.config.Provisions}
	backends := map[pb.Sandbox]executor.Backend{pb.Sandbox_SANDBOX_DOCKER: engine, pb.Sandbox_SANDBOX_LOCAL: local}
	cluster := h.cluster()
	backends[pb.Sandbox_SANDBOX_KUBERNETES] = cluster
	maps.DeleteFunc(backends, func(kind pb.Sandbox, _ executor.Backend) bool {
		return !slices.Contains(h.config.Gateway.Sandboxes, kind)
	})
	if backends[pb.Sandbox_SANDBOX_DOCKER] != nil {
		h.engine = engine
	} else if backends[pb.Sandbox_SANDBOX_KUBERNETES] != nil {
		h.engine = cluster
	}
	h.engineDown.Store(h.engine != nil && distributed)
	for _, backend := range backends {
		h.background(func() { h.sweep(ctx, backend) })
	}
	return backends
}

// sweep removes a back end's leftover sandboxes, until ctx ends.
func (h *Host) sweep(ctx context.Context, backend executor.Backend) {
	complain := telemetry.Complaint(h.config.Log, "cannot look for leftover sandboxes")
	for ctx.Err() == nil {
		err := backend.Sweep(ctx)
		unusable := h.engineDown.Load() || errors.As(err, new(*executor.UnusableError))
		if !unusable {
			complain(err)
		}
		_ = bus.Sleep(ctx, sweepInterval)
	}
}

func (h *Host) cluster() *executor.Kubernetes {
	cluster := &executor.Kubernetes{Settings: h.config.Pods, Provisions: h.config.Provisions}
	cluster.Layers.Dir = filepath.Join(h.config.DataDir, layersName)
	if !h.config.Temporary {
		cluster.Layers.Stored = h.bus.Held
	}
	h.onClose(cluster.Close)
	return cluster
}
