// Package prepare does a run's first job: setup, and as much of the baseline as a plan should wait for.
package prepare

import (
	"context"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/executor/internal/check"
)

// A Handler does prepare jobs.
type Handler struct {
	Checks check.Handler
	// BaselineWait is how long the baseline may hold up a plan. Zero waits for all of it.
	BaselineWait time.Duration
}

// Handle gives the baseline. It stops a run whose checks could never pass, before any model call is paid for.
func (h Handler) Handle(ctx context.Context, work *queue.Work, base *tree.Archive) (*pb.JobResult, error) {
	wait := h.BaselineWait
	switch work.Run().GetSpec().GetKind() {
	case pb.RunKind_RUN_KIND_TRIAL:
		wait = 0
	case pb.RunKind_RUN_KIND_VERIFY: // it has no plan that would gain by the baseline
		if work.Run().GetSpec().GetDevContainer().GetFallback() == nil { // unless that may yet show the environment to be of no use
			wait = check.Later
		}
	}
	baseline, err := h.Checks.Baseline(ctx, work, base, wait)
	if err != nil {
		return nil, err
	}
	return check.Result(baseline), nil
}
