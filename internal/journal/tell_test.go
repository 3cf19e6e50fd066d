package journal_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/testbed"
)

func messages(count int) (all []*pb.UserMessage) {
	for i := range count {
		all = append(all, &pb.UserMessage{Number: uint32(i + 1), Text: "a message"})
	}
	return all
}

func numbers(j *journal.Journal) (all []int) {
	for _, message := range j.Messages() {
		all = append(all, int(message.GetNumber()))
	}
	return all
}

func TestAMessageIsNoFenceAndIsWrittenOnce(t *testing.T) {
	b, ctx := testbed.Bus(t), t.Context()
	worker := read(t, b)
	for _, count := range []int{1, 1, 3, 2} {
		require.NoError(t, journal.Tell(ctx, b, job, messages(count)))
		require.NoError(t, worker.Append(ctx, reply()))
	}
	require.NoError(t, worker.Tell(ctx, messages(3)))
	require.NoError(t, journal.Tell(ctx, b, job, messages(4)))
	require.NoError(t, worker.Check(ctx))

	for _, j := range []*journal.Journal{worker, read(t, b)} {
		require.Equal(t, []int{1, 2, 3, 4}, numbers(j))
		require.Len(t, j.Entries(), 4)
		require.EqualValues(t, 4, j.Usage().GetModelCalls())
	}
}

func TestAMessageHidesNoFence(t *testing.T) {
	b, ctx := testbed.Bus(t), t.Context()
	first := read(t, b)
	require.NoError(t, first.Append(ctx, claim()))
	require.NoError(t, journal.Tell(ctx, b, job, messages(1)))
	require.NoError(t, read(t, b).Append(ctx, claim()))
	require.NoError(t, journal.Tell(ctx, b, job, messages(2)))
	require.ErrorIs(t, first.Append(ctx, reply()), journal.ErrFenced)
}

func TestAJobIsNotToldWhatItBeganWithNorAfterItsEnd(t *testing.T) {
	b, ctx := testbed.Bus(t), t.Context()
	later := &pb.Job{RunId: job.GetRunId(), Id: job.GetId(), Kind: job.GetKind(), KnownMessages: 2}
	require.NoError(t, journal.Tell(ctx, b, later, messages(3)))
	worker := read(t, b)
	require.NoError(t, worker.Append(ctx, &pb.Entry{Body: &pb.Entry_Result{Result: &pb.JobResult{}}}))
	require.NoError(t, journal.Tell(ctx, b, later, messages(4)))
	require.NoError(t, worker.Tell(ctx, messages(4)))
	require.Equal(t, []int{3}, numbers(read(t, b)))
}

func TestOnThreeServersMessagesRaceWithAWorkerAndACancel(t *testing.T) {
	b, ctx := testbed.ClusteredBus(t), t.Context()
	const replies = 8
	for n := range 60 {
		job := &pb.Job{RunId: "run", Id: fmt.Sprint(n), Kind: pb.JobKind_JOB_KIND_PLAN}
		worker, err := journal.Read(ctx, b, job)
		require.NoError(t, err)
		cancels := n%2 == 1
		var racing errgroup.Group
		written := 0
		racing.Go(func() error {
			for ; written < replies; written++ {
				err := worker.Append(ctx, reply())
				if cancels && errors.Is(err, journal.ErrFenced) {
					return nil
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		racing.Go(func() error { return journal.Tell(ctx, b, job, messages(1)) })
		racing.Go(func() error { return journal.Tell(ctx, b, job, messages(2)) })
		racing.Go(func() error {
			_ = worker.Tell(ctx, messages(1)) // it may be fenced off, and the others write the message anyway
			return nil
		})
		if cancels {
			racing.Go(func() error { return journal.Cancel(ctx, b, job) })
		}
		require.NoError(t, racing.Wait())

		stored, err := journal.Read(ctx, b, job)
		require.NoError(t, err)
		require.EqualValues(t, written, stored.Usage().GetModelCalls(), "no reply is lost or repeated")
		if !cancels {
			require.Len(t, stored.Entries(), replies)
			require.Equal(t, []int{1, 2}, numbers(stored))
			continue
		}
		require.Len(t, stored.Entries(), written+1)
		require.Contains(t, [][]int{nil, {1}, {1, 2}}, numbers(stored))
		last, err := b.Last(ctx, bus.JournalSubject(job, "*"))
		require.NoError(t, err)
		require.Equal(t, bus.JournalSubject(job, "cancel"), last.Subject, "nothing lands after a cancel")
	}
}
