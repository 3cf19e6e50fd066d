package store

import (
	"context"
	"errors"
	"sync"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
)

const outboxConsumer = "outbox"

// An IdleHook is given each state in which a run waits for a person or is over, and that state's sequence.
// Some gateway calls it at least once, and again after an error. After a restore it is called anew.
type IdleHook func(ctx context.Context, record *pb.Record, sequence uint64) error

// An outbox acts on each stored state. A job is queued from the state that names it,
// so no crash can fall between "approved" and "queued".
type outbox struct {
	bus        *bus.Bus
	dispatcher *queue.Dispatcher
	hooks      []IdleHook
	// A state that is older than staleAfter may have been left behind, as all but the last are after a restore.
	staleAfter time.Duration
}

// ServeOutbox queues the jobs of stored states, keeps the index's stream, and calls the hooks, until ctx ends.
func (s *Store) ServeOutbox(ctx context.Context, hooks ...IdleHook) {
	o := outbox{bus: s.bus, dispatcher: queue.NewDispatcher(s.bus), hooks: hooks, staleAfter: s.lease}
	var dispatching sync.WaitGroup
	defer dispatching.Wait()
	dispatching.Go(func() { o.dispatcher.Serve(ctx, s.log) })
	s.follow(ctx, outboxConsumer, o.handle, bus.States)
}

func (o outbox) handle(ctx context.Context, state queue.Delivery) error {
	record := new(pb.Record)
	err := decode(ctx, o.bus, state.Data(), record)
	if errors.Is(err, ErrNotFound) { // the run has been removed
		return nil
	}
	if err != nil {
		return err
	}
	run := record.GetRun()
	isFirst := run.GetUpdateTime().AsTime().Equal(run.GetCreateTime().AsTime())
	if isFirst {
		if err := indexBegun(ctx, o.bus, run); err != nil {
			return err
		}
	}
	if runs.Waiting(run) {
		return o.idle(ctx, record, state.Sequence)
	}
	superseded, err := o.superseded(ctx, state, run)
	if superseded || err != nil {
		return err
	}
	if Over(record) {
		return o.idle(ctx, record, state.Sequence)
	}
	return o.dispatch(ctx, record)
}

// superseded reports whether a state is old, and its run has since gone on or been removed.
func (o outbox) superseded(ctx context.Context, state queue.Delivery, run *pb.Run) (bool, error) {
	if time.Since(run.GetUpdateTime().AsTime()) <= o.staleAfter {
		return false, nil
	}
	last, err := o.bus.Last(ctx, state.Subject())
	if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return last.Sequence > state.Sequence, err
}

// dispatch stops the jobs that a record has cancelled. It queues those that it waits for, and gives them its new messages.
func (o outbox) dispatch(ctx context.Context, record *pb.Record) error {
	run := record.GetRun()
	var errs []error
	for _, job := range record.GetCancelled() {
		errs = append(errs, journal.Cancel(ctx, o.bus, job))
	}
	for _, job := range runs.Jobs(record) {
		errs = append(errs, o.dispatcher.Publish(ctx, run, job))
	}
	errs = append(errs, passOnMessages(ctx, o.bus, record))
	return errors.Join(errs...)
}

func (o outbox) idle(ctx context.Context, record *pb.Record, sequence uint64) error {
	// The index comes first: a hook may have the run removed, and the entry would then stay for ever.
	if runs.Final(record.GetRun()) {
		if err := indexEnded(ctx, o.bus, record.GetRun()); err != nil {
			return err
		}
	}
	for _, hook := range o.hooks {
		if err := hook(ctx, record, sequence); err != nil {
			return err
		}
	}
	return nil
}
