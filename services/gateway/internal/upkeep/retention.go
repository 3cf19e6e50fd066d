package upkeep

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

// holdTime is how long a source is kept for a run that has not been created yet.
const holdTime = time.Hour

// Retention removes runs when their time is up, and sources when nothing holds them any more.
type Retention struct {
	Timer *Timer
	Runs  interface {
		Load(ctx context.Context, id string) (*pb.Record, uint64, error)
		Remove(ctx context.Context, id string) error
	}
	Blobs interface {
		Hold(ctx context.Context, scope, holder string) error
		Release(ctx context.Context, scope, holder string) error
		RemoveBlobs(ctx context.Context, scope string) error
	}
	// Batches, if set, says which holders are batches that will let go by themselves.
	Batches interface {
		IsCurrent(ctx context.Context, holder string) (bool, error)
	}
	// Copies are this machine's copies of sources.
	Copies interface{ Prune(context.Context) error }
	Log    *slog.Logger
}

// Hold keeps a source for an hour, and then for as long as the run whose id is holder has it.
func (r Retention) Hold(ctx context.Context, archive *pb.Blob, holder string) error {
	// The timer comes first, so that no crash leaves a hold for ever.
	if err := r.CheckHoldLater(ctx, archive.GetScope(), holder); err != nil {
		return err
	}
	return r.Blobs.Hold(ctx, archive.GetScope(), holder)
}

// Release ends a hold before its time.
func (r Retention) Release(ctx context.Context, archive *pb.Blob, holder string) error {
	return r.Blobs.Release(ctx, archive.GetScope(), holder)
}

// CheckHoldLater ends a hold in an hour, unless it has come to a run by then.
func (r Retention) CheckHoldLater(ctx context.Context, scope, holder string) error {
	return r.removeAt(ctx, time.Now().Add(holdTime), &workerv1.Removal{Holder: holder, Source: scope})
}

// Schedule is the store.IdleHook that sets the timer of a run that has ended, and is not kept for ever.
func (r Retention) Schedule(ctx context.Context, record *pb.Record, _ uint64) error {
	run := record.GetRun()
	if run.GetRemoveTime() == nil {
		return nil
	}
	removal := &workerv1.Removal{Holder: run.GetId(), Source: run.GetSource().GetArchive().GetScope()}
	return r.removeAt(ctx, run.GetRemoveTime().AsTime(), removal)
}

func (r Retention) removeAt(ctx context.Context, due time.Time, removal *workerv1.Removal) error {
	return r.Timer.Set(ctx, &workerv1.Timer{
		Id:   fmt.Sprintf("%s-%s-%d", removal.GetHolder(), removal.GetSource(), due.UnixNano()),
		Due:  timestamppb.New(due),
		Task: &workerv1.Timer_Removal{Removal: removal},
	})
}

// Fire is the Handler of KindRemoval. It goes by the run as it stands, so that no stray timer can take one that waits.
func (r Retention) Fire(ctx context.Context, timer *workerv1.Timer) error {
	holder, scope := timer.GetRemoval().GetHolder(), timer.GetRemoval().GetSource()
	if r.Batches != nil {
		current, err := r.Batches.IsCurrent(ctx, holder)
		if err != nil || current {
			return err
		}
	}
	record, _, err := r.Runs.Load(ctx, holder)
	run := record.GetRun()
	switch {
	case errors.Is(err, store.ErrNotFound):
		// The holder is an upload, or a run that came to nothing. A fork stores blobs before its first state.
		if err := r.Blobs.RemoveBlobs(ctx, holder); err != nil {
			return err
		}
		return r.release(ctx, scope, holder)
	case errors.Is(err, store.ErrIncomplete) || errors.Is(err, store.ErrUndecodable):
		// Nothing shows that its time is up.
		return Retry(holdTime, fmt.Errorf("run %s cannot be read, and is kept for now: %w", holder, err))
	case err != nil:
		return err
	case timeIsUp(run):
		return r.removeRun(ctx, record, scope)
	case !slices.Contains(heldScopes(record), scope):
		// The hold is from a try at creating or refreshing the run that came to nothing.
		return r.release(ctx, scope, holder)
	}
	return nil
}

func timeIsUp(run *pb.Run) bool {
	return run.GetRemoveTime() != nil && !time.Now().Before(run.GetRemoveTime().AsTime())
}

// heldScopes are those of all the sources that a run keeps.
func heldScopes(record *pb.Record) []string {
	scopes := []string{record.GetRun().GetSource().GetArchive().GetScope()}
	for _, archive := range record.GetMergedSources() {
		scopes = append(scopes, archive.GetScope())
	}
	return scopes
}

func (r Retention) removeRun(ctx context.Context, record *pb.Record, scope string) error {
	id := record.GetRun().GetId()
	// Only the run's state names these, so they go before it does. The timer names the source that it ended on.
	for _, archive := range record.GetMergedSources() {
		if archive.GetScope() == record.GetRun().GetSource().GetArchive().GetScope() {
			continue
		}
		if err := r.release(ctx, archive.GetScope(), id); err != nil {
			return err
		}
	}
	if err := r.Runs.Remove(ctx, id); err != nil {
		return err
	}
	defer r.Log.Info("run removed", "run", id) // the run is gone even if its source must wait for another try
	return r.release(ctx, scope, id)
}

func (r Retention) release(ctx context.Context, scope, holder string) error {
	if scope == "" {
		return nil
	}
	if err := r.Blobs.Release(ctx, scope, holder); err != nil {
		return err
	}
	_ = r.Copies.Prune(ctx) // housekeeping tries again, and tells of a failure
	return nil
}
