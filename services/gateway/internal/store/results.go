package store

import (
	"context"
	"errors"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

const resultsConsumer = "results"

// A ModelChooser makes an input of the result of a job that has listed the endpoint's models for a run.
type ModelChooser func(run *pb.Run, listed machine.Finished) machine.Input

// results applies the entries that close journals.
type results struct {
	bus         *bus.Bus
	runs        *Runs
	chooseModel ModelChooser
}

// ServeResults applies each job's result, or its cancel, to its run, until ctx ends.
func (s *Store) ServeResults(ctx context.Context, chooseModel ModelChooser) {
	r := results{bus: s.bus, runs: s.Runs, chooseModel: chooseModel}
	s.follow(ctx, resultsConsumer, r.handle, bus.Results, bus.Cancels)
}

func (r results) handle(ctx context.Context, message queue.Delivery) error {
	err := r.apply(ctx, message)
	removed := errors.Is(err, ErrNotFound)
	neverAwaited := errors.Is(err, machine.ErrEarly) && time.Since(message.Time) > queue.StaleTime
	if removed || neverAwaited {
		return nil
	}
	return err
}

func (r results) apply(ctx context.Context, message queue.Delivery) error {
	entry, err := decodeEntry(ctx, r.bus, message.Subject(), message.Data())
	if err != nil {
		return err
	}
	// A service that may write only its own journals cannot answer for another's job.
	if !strings.HasPrefix(message.Subject(), bus.JournalSubject(entry.GetJob(), "")) {
		return nil
	}
	in, err := r.input(ctx, entry)
	if err != nil {
		return err
	}
	_, err = r.runs.Apply(ctx, entry.GetJob().GetRunId(), in)
	return err
}

// input reads the entry that closed a job's journal.
func (r results) input(ctx context.Context, entry *pb.Entry) (machine.Input, error) {
	job := entry.GetJob()
	if entry.GetCancel() != nil {
		return r.settled(ctx, job, entry.GetTotals())
	}
	finished := machine.Finished{Job: job, Result: entry.GetResult(), StoredBytes: entry.GetTotals().GetStoredBytes()}
	if entry.GetResult().GetModels() == nil {
		return finished, nil
	}
	record, _, err := r.runs.Load(ctx, job.GetRunId())
	if err != nil {
		return nil, err
	}
	return r.chooseModel(record.GetRun(), finished), nil
}

// settled says what a cancelled job had spent.
func (r results) settled(ctx context.Context, job *pb.Job, totals *pb.Totals) (machine.Input, error) {
	if totals == nil { // the journal is empty, or in stored format 1
		whole, err := journal.Read(ctx, r.bus, job)
		if err != nil {
			return nil, err
		}
		totals = whole.Totals()
	}
	return machine.Settled{Job: job, Usage: totals.GetUsage(), StoredBytes: totals.GetStoredBytes()}, nil
}
