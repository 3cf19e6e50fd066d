package queue_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
)

// A desk is a queue with one run that waits for one job.
type desk struct {
	*testing.T
	bus     *bus.Bus
	job     *pb.Job
	results chan *nats.Msg
}

func newDesk(t *testing.T) desk {
	d := desk{t, testbed.Bus(t), planJob("run", 1), make(chan *nats.Msg, 8)}
	queue.Declare(t.Context(), d.bus.Jobs, bus.Planner, queue.DefaultLease, quiet, bus.QueueSubject(bus.Planner, "*"))
	_, err := d.bus.JS.Conn().ChanSubscribe(bus.Results, d.results)
	require.NoError(t, err)
	d.await(d.job)
	return d
}

func planJob(run string, number uint32) *pb.Job {
	return &pb.Job{RunId: run, Id: fmt.Sprint(number, "-plan"), Number: number, Kind: pb.JobKind_JOB_KIND_PLAN}
}

var quiet = slog.New(slog.DiscardHandler)

// await stores a run that waits for a job.
func (d desk) await(job *pb.Job) {
	_, last, _ := d.bus.Record(d.Context(), job.GetRunId())
	subject := bus.StateSubject(job.GetRunId())
	_, err := d.bus.Append(d.Context(), subject, subject, last, &pb.Record{Job: job, Jobs: job.GetNumber()})
	require.NoError(d, err)
}

// publish makes a new message each time, as the outbox would after NATS has forgotten the last.
func (d desk) publish(job *pb.Job) {
	data, _ := proto.Marshal(job)
	_, err := d.bus.JS.Publish(d.Context(), bus.QueueSubject(bus.Planner, "a"), data)
	require.NoError(d, err)
}

// serve starts a worker. stop returns when it has left.
func (d desk) serve(handle queue.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(d.Context())
	var serving sync.WaitGroup
	serving.Go(func() { queue.Pool{Bus: d.bus, Queue: bus.Planner, Slots: 1, Handle: handle, Log: quiet}.Serve(ctx) })
	stop = func() {
		cancel()
		serving.Wait()
	}
	d.Cleanup(stop)
	return stop
}

func (d desk) result() *pb.JobResult {
	var entry pb.Entry
	require.NoError(d, d.bus.Decode(d.Context(), testbed.Receive(d, d.results).Data, &entry))
	return entry.GetResult()
}

func summary(text string) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Summary{Summary: text}}
}

func TestAJobThatTheRunDoesNotAwaitIsDropped(t *testing.T) {
	d := newDesk(t)
	d.publish(planJob("run", 0))
	d.publish(planJob("gone", 1))
	d.publish(d.job)
	var calls atomic.Int32
	d.serve(func(_ context.Context, work *queue.Work) (*pb.JobResult, error) {
		return summary(fmt.Sprint(work.Job().GetId(), " ", calls.Add(1))), nil
	})
	require.Equal(t, "1-plan 1", d.result().GetSummary())
}

func TestAWorkerThatLeavesHandsItsJournalOn(t *testing.T) {
	d, started := newDesk(t), make(chan struct{})
	d.publish(d.job)
	stop := d.serve(func(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
		work.Journal.Note(ctx, "half done", false)
		close(started)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	testbed.Receive(t, started)
	stop()
	d.serve(func(_ context.Context, work *queue.Work) (*pb.JobResult, error) {
		return summary(work.Journal.Entries()[1].GetNote().GetText()), nil
	})
	require.Equal(t, "half done", d.result().GetSummary())
}

func TestACancelAbortsTheWorkAndLeavesNoResult(t *testing.T) {
	d, started, cause := newDesk(t), make(chan struct{}), make(chan error, 1)
	d.publish(d.job)
	stop := d.serve(func(ctx context.Context, _ *queue.Work) (*pb.JobResult, error) {
		close(started)
		<-ctx.Done()
		cause <- context.Cause(ctx)
		return summary("too late"), nil
	})
	testbed.Receive(t, started)
	require.NoError(t, journal.Cancel(t.Context(), d.bus, d.job))
	require.ErrorIs(t, testbed.Receive(t, cause), journal.ErrFenced)
	stop()
	_, err := d.bus.Last(t.Context(), bus.Results)
	require.ErrorIs(t, err, bus.ErrNotFound)
}

func TestAPassingFailureIsTriedAgain(t *testing.T) {
	d := newDesk(t)
	d.publish(d.job)
	var calls atomic.Int32
	d.serve(func(context.Context, *queue.Work) (*pb.JobResult, error) {
		if calls.Add(1) == 1 {
			return nil, errors.New("the engine blinked")
		}
		return nil, queue.Stop(pb.Cause_CAUSE_BLOCKED, "a person must look")
	})
	require.Equal(t, "a person must look", d.result().GetStop().GetReason())
}

func TestAJobThatKillsEveryWorkerStopsTheRun(t *testing.T) {
	d := newDesk(t)
	j, err := journal.Read(t.Context(), d.bus, d.job)
	require.NoError(t, err)
	for range 6 {
		require.NoError(t, j.Append(t.Context(), &pb.Entry{Body: &pb.Entry_Claim{Claim: &pb.Claim{QueueSequence: 1}}}))
	}
	d.publish(d.job)
	d.serve(func(context.Context, *queue.Work) (*pb.JobResult, error) { return summary("ran"), nil })
	require.Equal(t, "job 1-plan made no progress in 6 tries: its worker died each time", d.result().GetStop().GetReason())
}
