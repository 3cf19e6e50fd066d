package store

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

func TestACancelIsSettledFromTheNewestEntryAlone(t *testing.T) {
	b, ctx := testbed.Bus(t), t.Context()
	// settle cancels a job whose journal ends in one entry, and gives the calls that it is billed for.
	settle := func(job string, after uint64, newest *pb.Entry) uint32 {
		all := bus.JournalSubject("run", job, "*")
		_, err := b.Append(ctx, bus.JournalSubject("run", job, "reply"), all, after, newest)
		require.NoError(t, err)
		require.NoError(t, journal.Cancel(ctx, b, "run", job))
		cancel, err := b.Last(ctx, all)
		require.NoError(t, err)
		in, err := results{bus: b}.input(ctx, "run", job, cancel.Data)
		require.NoError(t, err)
		return in.(machine.Settled).Usage.GetModelCalls()
	}
	reply := &pb.Entry_Reply{Reply: &pb.Reply{Usage: &pb.Usage{ModelCalls: 1}}}

	earlier, err := b.JS.Publish(ctx, bus.JournalSubject("run", "1-plan", "note"), []byte("\xff whoever reads this fails"))
	require.NoError(t, err)
	totals := &pb.Totals{Usage: &pb.Usage{ModelCalls: 7}}
	require.EqualValues(t, 7, settle("1-plan", earlier.Sequence, &pb.Entry{Body: reply, Totals: totals}))
	require.EqualValues(t, 1, settle("2-plan", 0, &pb.Entry{Body: reply}), "a journal in format 1 is added up")
}
