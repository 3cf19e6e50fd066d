package store

import (
	"context"
	"errors"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// Tell records a message, and returns once each job that is under way has it in its journal.
//
// The state comes first. A job that is made later finds the message there, and after a crash the outbox writes the journals from it.
func (r *Runs) Tell(ctx context.Context, id string, message machine.Input) (*pb.Run, error) {
	record, err := r.apply(ctx, id, message)
	if err != nil {
		return nil, err
	}
	return record.GetRun(), passOnMessages(ctx, r.bus, record)
}

// passOnMessages gives a record's jobs the messages that have come since they were made. With none, it reads nothing.
func passOnMessages(ctx context.Context, b *bus.Bus, record *pb.Record) error {
	var errs []error
	for _, job := range runs.Jobs(record) {
		if runs.TalksToModel(job) {
			errs = append(errs, journal.Tell(ctx, b, job, record.GetRun().GetMessages()))
		}
	}
	return errors.Join(errs...)
}
