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
	settle := func(job *pb.Job, after uint64, newest *pb.Entry) uint32 {
		all := bus.JournalSubject(job, "*")
		_, err := b.Append(ctx, bus.JournalSubject(job, "reply"), all, after, newest)
		require.NoError(t, err)
		require.NoError(t, journal.Cancel(ctx, b, job))
		cancel, err := b.Last(ctx, all)
		require.NoError(t, err)
		entry, err := b.DecodeEntry(ctx, cancel.Subject, cancel.Data)
		require.NoError(t, err)
		in, err := results{bus: b}.input(ctx, entry)
		require.NoError(t, err)
		return in.(machine.Settled).Usage.GetModelCalls()
	}
	reply := &pb.Entry_Reply{Reply: &pb.Reply{Usage: &pb.Usage{ModelCalls: 1}}}
	first := &pb.Job{RunId: "run", Id: "1-plan", Kind: pb.JobKind_JOB_KIND_PLAN}
	second := &pb.Job{RunId: "run", Id: "2-plan", Kind: pb.JobKind_JOB_KIND_PLAN}

	earlier, err := b.JS.Publish(ctx, bus.JournalSubject(first, "note"), []byte("\xff whoever reads this fails"))
	require.NoError(t, err)
	totals := &pb.Totals{Usage: &pb.Usage{ModelCalls: 7}}
	require.EqualValues(t, 7, settle(first, earlier.Sequence, &pb.Entry{Body: reply, Totals: totals}))
	require.EqualValues(t, 1, settle(second, 0, &pb.Entry{Body: reply}), "a journal in format 1 is added up")
}
