// Package queue carries jobs to workers. A job is done once, whichever workers
// die, stall or receive copies of it: its journal decides, not the queue.
package queue

import (
	"context"
	"sync"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
)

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
