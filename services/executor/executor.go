// Package executor is the service that owns every sandbox. It runs setup and
// the checks, and carries out approved plans.
package executor

import (
	"context"
	"log/slog"
	"net/netip"
	"net/url"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/check"
	"github.com/greenlight/greenlight/services/executor/internal/environment"
	"github.com/greenlight/greenlight/services/executor/internal/prepare"
	"github.com/greenlight/greenlight/services/executor/internal/prove"
	"github.com/greenlight/greenlight/services/executor/internal/throwawayserver"
	"github.com/greenlight/greenlight/services/executor/internal/work"
)

// An Executor handles the jobs of its queue.
type Executor struct {
	Model   *model.Client
	Sources tree.Cache
	// Backends are those that the operator allows.
	Backends map[pb.Sandbox]Backend
	// Networks are addresses that sandboxes may reach although they are not public.
	Networks []netip.Prefix
	// Upstream gives the proxy, if any, through which this machine reaches a URL.
	Upstream func(*url.URL) (*url.URL, error)
	// Secrets are variables, by name, that only setup gets.
	Secrets map[string]string
	// Provisions are those that the back ends were made with.
	Provisions Provisions
	// BaselineWait is how long the baseline may hold up a plan.
	BaselineWait time.Duration
}

func (e Executor) sandboxes() environment.Config {
	sandboxes := environment.Config{Backends: e.Backends, Networks: e.Networks, Upstream: e.Upstream, Secrets: e.Secrets}
	sandboxes.Provisioned = len(e.Provisions.Env)+len(e.Provisions.Files) > 0
	return sandboxes
}

// ServeThrowaways gives what runs the commands of planners and reviewers, beside the executor's pool.
func (e Executor) ServeThrowaways(b *bus.Bus, log *slog.Logger) func(context.Context, queue.Borrow) {
	return throwawayserver.Server{Bus: b, Sources: e.Sources, Sandboxes: e.sandboxes(), Log: log}.Serve
}

// Handle runs the baseline, a plan, the checks, or a proof.
func (e Executor) Handle(ctx context.Context, job *queue.Work) (*pb.JobResult, error) {
	view, err := e.Sources.View(ctx, job.Run().GetSource(), job.Record.GetChanges())
	if err != nil {
		return nil, err
	}
	defer view.Close()

	sandboxes := e.sandboxes()
	checks := check.Handler{Sandboxes: sandboxes}
	var result *pb.JobResult
	switch job.Job().GetKind() {
	case pb.JobKind_JOB_KIND_PREPARE:
		result, err = prepare.Handler{Checks: checks, BaselineWait: e.BaselineWait}.Handle(ctx, job, view.Base)
	case pb.JobKind_JOB_KIND_EXECUTE:
		result, err = work.Handler{Model: e.Model, Sandboxes: sandboxes}.Handle(ctx, job, view)
	case pb.JobKind_JOB_KIND_PROVE:
		result, err = prove.Handler{Sandboxes: sandboxes}.Handle(ctx, job, view)
	default:
		result, err = checks.Handle(ctx, job, view.Base)
	}
	return result, environment.StopIfOverLimit(err)
}
