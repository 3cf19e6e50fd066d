package journal_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestOnThreeServersNothingLandsAfterACancel(t *testing.T) {
	if testing.Short() {
		t.Skip("starts three NATS servers")
	}
	b, ctx := testbed.ClusteredBus(t), t.Context()
	missed := 0
	for n := range 200 {
		job := &pb.Job{RunId: "run", Id: fmt.Sprint(n), Kind: pb.JobKind_JOB_KIND_PLAN}
		worker, err := journal.Read(ctx, b, job)
		require.NoError(t, err)
		var racing errgroup.Group
		racing.Go(func() error { return journal.Cancel(ctx, b, job) })
		racing.Go(func() error {
			for range n % 3 { // to vary who is first
				_ = worker.Check(ctx)
			}
			if err := worker.Append(ctx, claim()); !errors.Is(err, journal.ErrFenced) {
				return err
			}
			return nil
		})
		require.NoError(t, racing.Wait())
		if worker.Check(ctx) == nil {
			missed++
		}
	}
	require.Zero(t, missed)
}

func TestACancelStopsAWorkerThatWritesWithoutPause(t *testing.T) {
	b := testbed.Bus(t)
	worker, told := read(t, b), make(chan *nats.Msg, 1000)
	_, err := b.JS.Conn().ChanSubscribe(bus.Stored(bus.JournalSubject(job, "cancel")), told)
	require.NoError(t, err)
	require.NoError(t, worker.Append(t.Context(), claim()))
	var working errgroup.Group
	working.Go(func() (err error) {
		for err == nil && len(told) == 0 {
			err = worker.Append(t.Context(), reply())
		}
		return err
	})
	require.NoError(t, journal.Cancel(t.Context(), b, job))
	if err := working.Wait(); err != nil {
		require.ErrorIs(t, err, journal.ErrFenced)
	}

	entries := read(t, b).Entries()
	last := entries[len(entries)-1]
	require.NotNil(t, last.GetCancel())
	require.EqualValues(t, len(entries)-2, last.GetTotals().GetUsage().GetModelCalls(), "the cancel alone says what was spent")
}

func reply() *pb.Entry {
	return &pb.Entry{Body: &pb.Entry_Reply{Reply: &pb.Reply{Usage: &pb.Usage{ModelCalls: 1}}}}
}

func TestTotalsGoOnFromAJournalInFormat1(t *testing.T) {
	b := testbed.Bus(t)
	all := bus.JournalSubject(job, "*")
	_, err := b.Append(t.Context(), bus.JournalSubject(job, "reply"), all, 0, reply())
	require.NoError(t, err)
	j := read(t, b)
	require.NoError(t, j.Append(t.Context(), claim()))
	require.NoError(t, j.Append(t.Context(), reply()))
	require.EqualValues(t, 2, read(t, b).Entries()[2].GetTotals().GetUsage().GetModelCalls())
}
