package host

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/net/http/httpproxy"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/executor"
	"github.com/greenlight/greenlight/services/executor/docker"
	"github.com/greenlight/greenlight/services/executor/sandbox"
	"github.com/greenlight/greenlight/services/planner"
	"github.com/greenlight/greenlight/services/verifier"
)

// lightSlots is for jobs that need no sandbox, and mostly wait for the model.
const lightSlots = 32

func (h *Host) startWorkers(ctx context.Context) {
	client := model.New(h.config.Endpoint)
	serve := func(name string, slots int, handle queue.Handler) {
		if slices.Contains(h.config.Services, name) {
			pool := queue.Pool{Bus: h.bus, Queue: name, Slots: slots, Handle: handle, Log: h.config.Log}
			h.group.Go(func() error { return pool.Serve(ctx) })
		}
	}
	serve(queue.Planner, lightSlots, planner.Planner{Model: client, Sources: h.sources}.Handle)
	serve(queue.Verifier, lightSlots, verifier.Verifier{Model: client, Sources: h.sources}.Handle)
	if slices.Contains(h.config.Services, queue.Executor) {
		serve(queue.Executor, h.config.Slots, executor.Executor{
			Model: client, Sources: h.sources, Backends: h.backends(ctx),
			Networks: h.config.Networks, Upstream: httpproxy.FromEnvironment().ProxyFunc(), Secrets: h.config.Secrets, BaselineWait: h.config.BaselineWait,
		}.Handle)
	}
}

func (h *Host) backends(ctx context.Context) map[pb.Sandbox]sandbox.Backend {
	// All processes on one store agree on when its stream was made.
	installation := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, h.bus.Runs.CachedInfo().Created.UnixNano())))
	engine := &docker.Engine{Installation: installation, Limits: h.config.Limits, Provisions: h.config.Provisions, SetupNetwork: h.config.SetupNetwork}
	h.later(engine.Close)
	local := sandbox.Local{Cache: filepath.Join(h.config.DataDir, "cache"), Provisions: h.config.Provisions}
	backends := map[pb.Sandbox]sandbox.Backend{pb.Sandbox_SANDBOX_DOCKER: engine, pb.Sandbox_SANDBOX_LOCAL: local}
	maps.DeleteFunc(backends, func(kind pb.Sandbox, _ sandbox.Backend) bool {
		return !slices.Contains(h.config.Gateway.Sandboxes, kind)
	})
	for _, backend := range backends {
		h.group.Go(func() error {
			for ; ctx.Err() == nil; _ = bus.Sleep(ctx, 5*time.Minute) {
				if err := backend.Sweep(ctx); err != nil && ctx.Err() == nil {
					h.config.Log.Warn("cannot look for leftover sandboxes", "error", err)
				}
			}
			return nil
		})
	}
	return backends
}
