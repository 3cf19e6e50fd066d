// Package executor is the service that owns every sandbox. It runs setup and
// the checks, and carries out approved plans.
package executor

import (
	"context"
	"errors"
	"net/netip"
	"net/url"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/sandbox"
)

// An Executor handles the jobs of its queue.
type Executor struct {
	Model   *model.Client
	Sources tree.Cache
	// Backends are those that the operator allows.
	Backends map[pb.Sandbox]sandbox.Backend
	// Networks are addresses that sandboxes may reach although they are not public.
	Networks []netip.Prefix
	// Upstream gives the proxy, if any, through which this machine reaches a URL.
	Upstream func(*url.URL) (*url.URL, error)
	// Secrets are variables, by name, that only setup gets.
	Secrets map[string]string
	// BaselineWait is how long the baseline may hold up a plan.
	BaselineWait time.Duration
}

// Handle runs the baseline, a plan, or the checks.
func (e Executor) Handle(ctx context.Context, work *queue.Work) (_ *pb.JobResult, err error) {
	defer func() { err = overLimit(err) }()
	view, err := e.Sources.View(ctx, work.Run().GetSource(), work.Record.GetChanges())
	if err != nil {
		return nil, err
	}
	defer view.Close()
	if work.Job().GetKind() == pb.JobKind_JOB_KIND_EXECUTE {
		return e.execute(ctx, work, view)
	}
	if work.Job().GetKind() == pb.JobKind_JOB_KIND_PREPARE {
		return e.prepare(ctx, work, view.Base)
	}
	return e.check(ctx, work, view.Base)
}

// overLimit stops the run if a sandbox has used more than it may, as it would again.
func overLimit(err error) error {
	if errors.Is(err, sandbox.ErrDisk) || errors.Is(err, errTooManyFiles) {
		return queue.Stop(pb.Cause_CAUSE_BUDGET, "%v", err)
	}
	return err
}
