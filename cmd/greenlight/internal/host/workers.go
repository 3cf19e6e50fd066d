package host

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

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

func (h *Host) startWorkers(ctx context.Context) error {
	client := model.New(h.config.Endpoint)
	serve := func(name string, slots int, handle queue.Handler) {
		if slices.Contains(h.config.Services, name) {
			pool := queue.Pool{Bus: h.bus, Queue: name, Slots: slots, Handle: handle, Log: h.config.Log}
			h.group.Go(func() error { return pool.Serve(ctx) })
		}
	}
	serve(queue.Planner, lightSlots, planner.Planner{Model: client, Sources: h.sources}.Handle)
	serve(queue.Verifier, lightSlots, verifier.Handle)
	if !slices.Contains(h.config.Services, queue.Executor) {
		return nil
	}
	backends, err := h.backends(ctx)
	if err == nil {
		serve(queue.Executor, h.config.Slots, executor.Executor{Model: client, Sources: h.sources, Backends: backends, Networks: h.config.Networks}.Handle)
	}
	return err
}

func (h *Host) backends(ctx context.Context) (map[pb.Sandbox]sandbox.Backend, error) {
	// All processes on one store agree on when its stream was made.
	installation := fmt.Sprintf("%.8x", sha256.Sum256(fmt.Append(nil, h.bus.Runs.CachedInfo().Created.UnixNano())))
	engine := &docker.Engine{Installation: installation, Limits: h.config.Limits}
	h.later(engine.Close)
	if name := h.config.CABundle; name != "" {
		var err error
		if engine.CABundle, err = os.ReadFile(name); err != nil {
			return nil, fmt.Errorf("--ca-bundle: %w", err)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(engine.CABundle) {
			return nil, fmt.Errorf("--ca-bundle: %s holds no certificate in PEM form", name)
		}
	}
	local := sandbox.Local{Cache: filepath.Join(h.config.DataDir, "cache"), CABundle: h.config.CABundle}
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
	return backends, nil
}
