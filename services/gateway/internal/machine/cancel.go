package machine

import (
	"cmp"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// Cancel ends a run.
type Cancel struct{ Reason string }

func (in Cancel) apply(t *transition) error {
	switch {
	case t.Run.GetState() == pb.RunState_RUN_STATE_CANCELLED:
		return errNoChange
	case runs.Final(t.Run):
		return t.refuse("a run that has already ended cannot be cancelled")
	}
	t.Cancelled = append(t.Cancelled, runs.Jobs(t.Record)...)
	t.keepBestWork()
	t.Lanes = nil
	t.enter(pb.RunState_RUN_STATE_CANCELLED, cmp.Or(in.Reason, "cancelled by a user"))
	for _, attempt := range t.Run.GetAttempts() {
		if attempt.GetRunning() {
			attempt.Running, attempt.Setback = false, "cancelled"
		}
	}
	return nil
}

// Settled is what a cancelled job had spent and stored.
type Settled struct {
	// Job is as in Finished.
	Job         *pb.Job
	Usage       *pb.Usage
	StoredBytes uint64
}

func (in Settled) apply(t *transition) error {
	if findJob(runs.Jobs(t.Record), in.Job) != nil {
		return ErrEarly
	}
	job := findJob(t.GetCancelled(), in.Job)
	if job == nil {
		return errNoChange
	}
	t.spend(job, in.Usage)
	t.Run.StoredBytes += in.StoredBytes
	t.Cancelled = slices.DeleteFunc(t.Cancelled, func(other *pb.Job) bool { return other == job })
	return nil
}
