package upkeep

import (
	"context"
	"errors"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// Expiry rejects the runs whose approval nobody has answered in time.
type Expiry struct {
	Timer *Timer
	Runs  interface {
		Apply(ctx context.Context, id string, in machine.Input) (*pb.Run, error)
	}
}

// Schedule is the store.IdleHook that sets the timer of an approval that has a deadline.
func (e Expiry) Schedule(ctx context.Context, record *pb.Record, sequence uint64) error {
	run := record.GetRun()
	deadline := run.GetApproval().GetExpireTime()
	if deadline == nil {
		return nil
	}
	return e.Timer.Set(ctx, &workerv1.Timer{
		Id:   stateID(run, sequence),
		Due:  deadline,
		Task: &workerv1.Timer_Expiry{Expiry: &workerv1.Expiry{RunId: run.GetId()}},
	})
}

// Fire is the Handler of KindExpiry. The life cycle ignores an expiry that comes early or after an answer.
func (e Expiry) Fire(ctx context.Context, timer *workerv1.Timer) error {
	run, err := e.Runs.Apply(ctx, timer.GetExpiry().GetRunId(), machine.Expire{})
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	deadline := run.GetApproval().GetExpireTime()
	if deadline != nil { // a timer from stored format 1 or 2 has no time, and so comes early
		return Retry(time.Until(deadline.AsTime()), nil)
	}
	return nil
}
