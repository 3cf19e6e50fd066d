package store

import (
	"context"
	"errors"
	"log/slog"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// Runs reads and writes the states of runs.
type Runs struct {
	bus *bus.Bus
	log *slog.Logger
}

// Over reports whether a record is the last that its run will have.
func Over(record *pb.Record) bool {
	return runs.Final(record.GetRun()) && len(record.GetCancelled()) == 0
}

// Load gives a run's newest state, and its sequence.
func (r *Runs) Load(ctx context.Context, id string) (*pb.Record, uint64, error) {
	record, sequence, err := r.bus.Record(ctx, id)
	return record, sequence, markUndecodable(err)
}

// LoadAt gives the state that a run had at a sequence.
func (r *Runs) LoadAt(ctx context.Context, id string, sequence uint64) (*pb.Record, error) {
	message, err := r.bus.Next(ctx, bus.StateSubject(id), sequence-1)
	if err != nil {
		return nil, err
	}
	record := new(pb.Record)
	return record, decode(ctx, r.bus, message.Data, record)
}

// Exists fails with ErrNotFound if there is no such run. It is cheaper than Load.
func (r *Runs) Exists(ctx context.Context, id string) error {
	_, err := r.bus.Last(ctx, bus.StateSubject(id))
	return err
}

// Create stores the state that a run's first input gives. It fails with ErrConflict if the id is taken.
func (r *Runs) Create(ctx context.Context, first machine.Input) (*pb.Record, error) {
	record, err := machine.Decide(nil, first, time.Now())
	if err != nil {
		return nil, err
	}
	return record, r.append(ctx, record, 0)
}

// CreateFrom stores a first state that was decided earlier. It does nothing if the run exists.
func (r *Runs) CreateFrom(ctx context.Context, first *pb.Record) error {
	err := r.append(ctx, first, 0)
	if errors.Is(err, ErrConflict) {
		return r.Exists(ctx, first.GetRun().GetId()) // a cluster also reports a write in flight, which may yet fail
	}
	return err
}

// Apply stores what follows from an input, and returns the run as it then stands.
func (r *Runs) Apply(ctx context.Context, id string, in machine.Input) (*pb.Run, error) {
	record, err := r.apply(ctx, id, in)
	return record.GetRun(), err
}

func (r *Runs) apply(ctx context.Context, id string, in machine.Input) (*pb.Record, error) {
	for {
		record, sequence, err := r.Load(ctx, id)
		if err != nil {
			return nil, err
		}
		next, err := machine.Decide(record, in, time.Now())
		if err != nil {
			return nil, err
		}
		if next == nil { // the input is stale or repeated
			return record, nil
		}
		err = r.append(ctx, next, sequence)
		if errors.Is(err, ErrConflict) {
			continue
		}
		if err != nil {
			return nil, err
		}
		observe(ctx, record.GetRun(), next.GetRun())
		return next, nil
	}
}

// append stores a record if the one at sequence is still the newest.
func (r *Runs) append(ctx context.Context, record *pb.Record, sequence uint64) error {
	run := record.GetRun()
	subject := bus.StateSubject(run.GetId())
	if _, err := r.bus.Append(ctx, subject, subject, sequence, record); err != nil {
		return err
	}
	r.log.Info("run changed", "run", run.GetId(), "state", run.GetState().String())
	return nil
}

// Remove takes away all that a run has stored of its own. It can be repeated.
func (r *Runs) Remove(ctx context.Context, id string) error {
	return r.bus.RemoveRun(ctx, id)
}
