// Package queue carries jobs to workers. A job is done once, whichever workers
// die, stall or receive copies of it: its journal decides, not the queue.
package queue

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
)

// Recall makes every message that a consumer has handed out available at once. It is
// for a host that knows all earlier workers to be dead, and need not wait out their leases.
func Recall(ctx context.Context, b *bus.Bus) error {
	for _, stream := range []jetstream.Stream{b.Jobs, b.Runs} {
		consumers := stream.ListConsumers(ctx)
		var err error
		for consumer := range consumers.Info() {
			if consumer.NumAckPending > 0 && err == nil {
				_, err = stream.ResetConsumer(ctx, consumer.Name)
			}
		}
		if err := errors.Join(err, consumers.Err()); err != nil {
			return err
		}
	}
	return nil
}

// Work is a claimed job.
type Work struct {
	// Record is the run's state as the job sees it. Only other attempts can change that while the job is awaited.
	Record *pb.Record
	// Journal is nil in a worker that only holds a sandbox for the job.
	Journal *journal.Journal
	Bus     *bus.Bus
	// slots are those of the pool that runs it. Without any, it borrows none.
	slots *slots
	// printing is held by the one command whose output is passed on.
	printing sync.Mutex
}

// Run is the run that the job belongs to.
func (w *Work) Run() *pb.Run { return w.Record.GetRun() }

// Job is the job itself.
func (w *Work) Job() *pb.Job { return w.Record.GetJob() }

// A Handler does a job. An error made by Stop becomes the job's result; after
// any other the job is tried again, from its journal.
type Handler func(context.Context, *Work) (*pb.JobResult, error)

type stopError struct{ stop *pb.Stop }

func (e stopError) Error() string { return e.stop.GetReason() }

// Stop makes an error that trying again would not cure. The run fails or waits
// for a person, with the text as its reason.
func Stop(cause pb.Cause, format string, args ...any) error {
	return stopError{&pb.Stop{Cause: cause, Reason: strings.ToValidUTF8(fmt.Sprintf(format, args...), "?")}}
}

// Stopped returns the Stop behind a handler's error, or nil if the job should be tried again.
func Stopped(ctx context.Context, err error) *pb.Stop {
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx) // whatever failed, failed because of this
	}
	stopped, _ := errors.AsType[stopError](err)
	return stopped.stop
}

// UsedUp stops a job at a limit, such as "the time limit of 1h".
func (w *Work) UsedUp(limit string, args ...any) error {
	if w.Job().GetAttempt() > 0 {
		limit = "the attempt's share of " + limit
	}
	return Stop(pb.Cause_CAUSE_BUDGET, limit+" is used up", args...)
}
