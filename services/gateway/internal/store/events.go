package store

import (
	"context"
	"iter"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
)

// An Event is one stored message of a run: a state, or an entry of a job's journal.
type Event struct {
	// Sequence orders all events, and is a watcher's cursor.
	Sequence uint64
	// Record is nil for an entry.
	Record *pb.Record
	// Entry is nil for a state.
	Entry *pb.Entry
}

// Events yields a run's events after a sequence, one read at a time, until there is no more or a read fails.
func (r *Runs) Events(ctx context.Context, id string, after uint64) iter.Seq2[Event, error] {
	return r.events(ctx, bus.RunSubjects(id), after)
}

// States is Events for all of a run's states, and no entries.
func (r *Runs) States(ctx context.Context, id string) iter.Seq2[Event, error] {
	return r.events(ctx, bus.StateSubject(id), 0)
}

// LastEvent gives the sequence of a run's newest event.
func (r *Runs) LastEvent(ctx context.Context, id string) (uint64, error) {
	last, err := r.bus.Last(ctx, bus.RunSubjects(id))
	return last.Sequence, err
}

// Earlier gives the conversation that a record's job carries on.
func (r *Runs) Earlier(ctx context.Context, record *pb.Record) ([]*pb.Entry, error) {
	return journal.Earlier(ctx, r.bus, record)
}

// Inherited gives the conversation that a fork took over.
func (r *Runs) Inherited(ctx context.Context, record *pb.Record) ([]*pb.Entry, error) {
	return r.bus.Inherited(ctx, record)
}

// Journal gives a job's own entries.
func (r *Runs) Journal(ctx context.Context, job *pb.Job) ([]*pb.Entry, error) {
	j, err := journal.Read(ctx, r.bus, job)
	if err != nil {
		return nil, err
	}
	return j.Entries(), nil
}

func (r *Runs) events(ctx context.Context, filter string, after uint64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for message, err := range r.bus.Since(ctx, filter, after) {
			if err != nil {
				yield(Event{}, err)
				return
			}
			event, err := r.decodeEvent(ctx, message)
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

func (r *Runs) decodeEvent(ctx context.Context, message bus.Message) (event Event, err error) {
	event.Sequence = message.Sequence
	_, job := bus.Address(message.Subject)
	if job == "" {
		event.Record = new(pb.Record)
		return event, decode(ctx, r.bus, message.Data, event.Record)
	}
	event.Entry, err = decodeEntry(ctx, r.bus, message.Subject, message.Data)
	return event, err
}
