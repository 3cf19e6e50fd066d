package gateway

import (
	"context"
	"errors"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
)

const outboxName = "outbox"

// dispatch is the outbox: a job is queued from the stored state that names it,
// so no crash can fall between "approved" and "queued".
func (g *Gateway) dispatch(ctx context.Context, message queue.Delivery) error {
	record := new(pb.Record)
	err := g.Bus.Decode(ctx, message.Data(), record)
	if errors.Is(err, bus.ErrNotFound) { // the run has been removed
		return nil
	}
	if err != nil {
		return err
	}
	run := record.GetRun()
	if run.GetUpdateTime().AsTime().Equal(run.GetCreateTime().AsTime()) {
		if err := g.noteInIndex(ctx, run, "begun"); err != nil {
			return err
		}
	}
	// An old state may have been left behind, as all but the last are after a restore.
	if time.Since(run.GetUpdateTime().AsTime()) > g.Lease && !runs.Waiting(run) {
		last, err := g.Bus.Last(ctx, message.Subject())
		if errors.Is(err, bus.ErrNotFound) || last.Sequence > message.Sequence {
			return nil
		}
		if err != nil {
			return err
		}
	}
	if runs.Waiting(run) || over(record) {
		return g.dispatchIdle(ctx, record, message.Sequence)
	}
	var errs []error
	for _, job := range record.GetCancelled() {
		errs = append(errs, journal.Cancel(ctx, g.Bus, run.GetId(), job.GetId()))
	}
	for _, job := range runs.Jobs(record) {
		errs = append(errs, g.dispatcher.Publish(ctx, run, job))
	}
	return errors.Join(errs...)
}

// dispatchIdle queues what follows when a run waits for a person, or has ended.
func (g *Gateway) dispatchIdle(ctx context.Context, record *pb.Record, sequence uint64) error {
	run := record.GetRun()
	if runs.Final(run) {
		if err := g.noteInIndex(ctx, run, "ended"); err != nil {
			return err
		}
	}
	if run.GetRemoveTime() != nil {
		kept := record.GetRetention().AsDuration()
		ended := run.GetRemoveTime().AsTime().Add(-kept)
		if err := g.sweepLater(ctx, run.GetId(), run.GetSource().GetArchive().GetScope(), ended, kept); err != nil {
			return err
		}
	}
	return g.queueReminders(ctx, sequence, run)
}
