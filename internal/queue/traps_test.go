package queue_test

import (
	"context"
	"fmt"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
)

// hold starts a worker that keeps its job until release is called, and whose result is its name.
func (d desk) hold(name string) (started <-chan *queue.Work, release, stop func()) {
	works, released := make(chan *queue.Work, 8), make(chan struct{})
	stop = d.serve(func(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
		works <- work
		select {
		case <-released:
		case <-ctx.Done():
		}
		return summary(name), ctx.Err()
	})
	return works, sync.OnceFunc(func() { close(released) }), stop
}

// acks gives all that workers say of their messages, but for heartbeats.
func (d desk) acks() <-chan string {
	said := make(chan string, 64)
	_, err := d.bus.JS.Conn().Subscribe("$JS.ACK.>", func(m *nats.Msg) {
		if string(m.Data) != "+WPI" {
			said <- string(m.Data)
		}
	})
	require.NoError(d, err)
	return said
}

func (d desk) consumer() *jetstream.ConsumerInfo {
	consumer, err := d.bus.Jobs.Consumer(d.Context(), bus.Planner)
	require.NoError(d, err)
	return consumer.CachedInfo()
}

func TestAFencedWorkerLeavesItsSuccessorsMessageAlone(t *testing.T) {
	d := newDesk(t)
	acks := d.acks()
	d.publish(d.job)
	started, release, stop := d.hold("first")
	testbed.Receive(t, started)
	successor, err := journal.Read(t.Context(), d.bus, d.job)
	require.NoError(t, err)
	require.NoError(t, successor.Append(t.Context(), &pb.Entry{Body: &pb.Entry_Claim{Claim: &pb.Claim{QueueSequence: 1}}}))
	release()
	stop()
	require.NoError(t, d.bus.JS.Conn().Publish("$JS.ACK.end", []byte("nothing before")))
	require.Equal(t, "nothing before", testbed.Receive(t, acks))
	require.NoError(t, successor.Check(t.Context()), "nor has it written")
	require.Equal(t, 1, d.consumer().NumAckPending)
}

func TestACopyOfAJobEvictsNoWorkerAndRepeatsNoWork(t *testing.T) {
	d := newDesk(t)
	acks := d.acks()
	d.publish(d.job)
	started, release, _ := d.hold("first")
	testbed.Receive(t, started)
	others, _, _ := d.hold("second")
	d.publish(d.job)
	require.Equal(t, "+ACK", testbed.Receive(t, acks))
	release()
	require.Equal(t, "first", d.result().GetSummary())
	d.publish(d.job)
	require.Equal(t, "+ACK+ACK", testbed.Receive(t, acks)+testbed.Receive(t, acks))
	require.Zero(t, len(others)+len(started))
}

// Each state of a run with several attempts queues all their jobs again, so an upgrade leaves a job in both forms.
func TestAJobQueuedUnderFormat2AndAgainNowIsOneJob(t *testing.T) {
	d := newDesk(t)
	acks := d.acks()
	created := time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)
	d.publish(&pb.Job{RunId: "run", Id: d.job.GetId(), Note: created.Format(time.RFC3339Nano)})
	started, release, _ := d.hold("first")
	testbed.Receive(t, started)
	others, _, _ := d.hold("second")
	run := &pb.Run{Tenant: "a", CreateTime: timestamppb.New(created)}
	require.NoError(t, queue.NewDispatcher(d.bus).Publish(t.Context(), run, d.job))
	select {
	case <-others:
		require.Fail(t, "the copy took the job from its worker")
	case ack := <-acks:
		require.Equal(t, "+ACK", ack)
	}
	release()
	require.Equal(t, "first", d.result().GetSummary())
}

func TestAWorkerTakesNoMoreThanItHasSlotsForAndNoJobIsEverDropped(t *testing.T) {
	d := newDesk(t)
	for _, run := range []string{"run", "b", "c"} {
		job := planJob(run, 1)
		d.await(job)
		d.publish(job)
	}
	for _, run := range []string{"run", "b"} {
		started, _, _ := d.hold(run)
		require.Equal(t, run, testbed.Receive(t, started).Job().GetRunId())
	}
	info := d.consumer()
	require.EqualValues(t, 1, info.NumPending)
	require.Equal(t, -1, info.Config.MaxDeliver)
	require.Empty(t, info.Config.BackOff)
}

func TestAStateThatIsBehindItsJobDoesNotDropIt(t *testing.T) {
	d, next := newDesk(t), planJob("run", 2)
	acks := d.acks()
	d.publish(next)
	started, _, _ := d.hold("worker")
	require.Contains(t, testbed.Receive(t, acks), "-NAK")
	d.await(next)
	require.Equal(t, "2-plan", testbed.Receive(t, started).Job().GetId())
}

func TestAFullDiskParksTheJob(t *testing.T) {
	d := newDesk(t)
	d.publish(d.job)
	d.serve(func(_ context.Context, work *queue.Work) (*pb.JobResult, error) {
		if entries := work.Journal.Entries(); len(entries) > 1 {
			return summary(fmt.Sprint(entries[2].GetRelease().GetParked())), nil
		}
		return nil, syscall.ENOSPC
	})
	require.Equal(t, "true", d.result().GetSummary())
}

func TestOneTenants500JobsDoNotStarveAnothersOne(t *testing.T) {
	d := newDesk(t)
	dispatcher := queue.NewDispatcher(d.bus)
	go dispatcher.Serve(t.Context(), quiet)
	submit := func(tenant string, n int) {
		for i := range n {
			job := planJob(fmt.Sprint(tenant, i), 1)
			if i < 5 {
				d.await(job)
			}
			require.NoError(t, dispatcher.Publish(t.Context(), &pb.Run{Tenant: tenant}, job))
		}
	}
	submit("flood", 500)
	submit("small", 1)
	taken := make(chan string, 8)
	d.serve(func(_ context.Context, work *queue.Work) (*pb.JobResult, error) {
		taken <- work.Job().GetRunId()
		return summary(""), nil
	})
	for _, run := range []string{"flood0", "small0", "flood1", "flood2", "flood3"} {
		require.Equal(t, run, testbed.Receive(t, taken))
	}
}
