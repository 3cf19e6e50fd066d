package queue_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/testbed"
)

// workUntilAborted starts a worker on the desk's job, and gives the cause of its end.
func (d desk) workUntilAborted() <-chan error {
	started, cause := make(chan struct{}), make(chan error, 1)
	d.publish(d.job)
	d.serve(func(ctx context.Context, _ *queue.Work) (*pb.JobResult, error) {
		close(started)
		<-ctx.Done()
		cause <- context.Cause(ctx)
		return nil, ctx.Err()
	})
	testbed.Receive(d, started)
	return cause
}

func (d desk) appendAsAnotherWorker(entry *pb.Entry) {
	j, err := journal.Read(d.Context(), d.bus, d.job)
	require.NoError(d, err)
	require.NoError(d, j.Append(d.Context(), entry))
}

func TestASuccessorsClaimAbortsTheWork(t *testing.T) {
	d := newDesk(t)
	cause := d.workUntilAborted()
	d.appendAsAnotherWorker(&pb.Entry{Body: &pb.Entry_Claim{Claim: &pb.Claim{}}})
	require.ErrorIs(t, testbed.Receive(t, cause), journal.ErrFenced)
}

// dropWordOfStoredMessages makes the stream tell nobody of what it stores, as when its leader dies at that moment.
func (d desk) dropWordOfStoredMessages() {
	config := d.bus.Runs.CachedInfo().Config
	config.RePublish = nil
	_, err := d.bus.JS.UpdateStream(d.Context(), config)
	require.NoError(d, err)
}

func TestACancelIsPushedEvenIfTheStreamTellsNobody(t *testing.T) {
	d := newDesk(t)
	d.dropWordOfStoredMessages()
	cause := d.workUntilAborted()
	require.NoError(t, journal.Cancel(t.Context(), d.bus, d.job))
	require.ErrorIs(t, testbed.Receive(t, cause), journal.ErrFenced)
}

func TestAWorkerLooksForWhatItMissedWhileItWasCutOff(t *testing.T) {
	d := newDesk(t)
	d.dropWordOfStoredMessages()
	cause := d.workUntilAborted()
	d.appendAsAnotherWorker(&pb.Entry{Body: &pb.Entry_Cancel{Cancel: &pb.Cancel{}}})
	require.NoError(t, d.bus.JS.Conn().ForceReconnect())
	require.ErrorIs(t, testbed.Receive(t, cause), journal.ErrFenced)
}

func TestAJobQueuedInFormat2IsDone(t *testing.T) {
	d := newDesk(t)
	d.await(planJob("run", 7))
	d.publish(&pb.Job{RunId: "run", Id: "7-plan", Note: "2026-01-02T03:04:05Z"})
	d.serve(func(context.Context, *queue.Work) (*pb.JobResult, error) { return summary("done"), nil })
	require.Equal(t, "done", d.result().GetSummary())
}
