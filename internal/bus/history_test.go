package bus_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
)

func storedBytes(t *testing.T, b *bus.Bus) (total uint64) {
	for _, name := range []string{"GREENLIGHT_RUNS", "GREENLIGHT_BLOBS"} {
		stream, err := b.JS.Stream(t.Context(), name)
		require.NoError(t, err)
		total += stream.CachedInfo().State.Bytes
	}
	return total
}

func TestStatesReadBackWholeAndTakeLinearSpace(t *testing.T) {
	b, subject := testbed.Bus(t), bus.StateSubject("run")
	record := &pb.Record{Run: &pb.Run{Id: "run", Spec: &pb.RunSpec{Attempts: 2}}, Job: &pb.Job{Id: "1-plan"}}
	var (
		sequence, atHalf uint64
		written          []*pb.Record
	)
	for n := range uint32(100) {
		text, run := fmt.Sprint(n, strings.Repeat(" words", 100)), record.GetRun()
		run.Plans = append(run.Plans, &pb.Plan{Number: n + 1, Summary: text})
		run.Decisions = append(run.Decisions, &pb.Decision{Message: text})
		run.Attempts = append(run.Attempts, &pb.Attempt{Setback: text}, &pb.Attempt{})
		record.Guidance = append(record.Guidance, text)
		record.Job.Resumes = append(record.Job.Resumes, text)
		var err error
		sequence, err = b.Append(t.Context(), subject, subject, sequence, record)
		require.NoError(t, err)
		written = append(written, proto.CloneOf(record))
		if n == 49 {
			atHalf = storedBytes(t, b)
		}
	}
	require.Less(t, float64(storedBytes(t, b))/float64(atHalf), 2.2)

	// Nothing does this today, but an old item may change, and the newest may be too large for a message.
	record.Run.Plans[3].Setback = "changed"
	record.Run.Plans[99].Summary = strings.Repeat("large ", 200_000)
	_, err := b.Append(t.Context(), subject, subject, sequence, record)
	require.NoError(t, err)
	written = append(written, record)

	for message, err := range b.Since(t.Context(), subject, 0) {
		require.NoError(t, err)
		read := new(pb.Record)
		require.NoError(t, b.Decode(t.Context(), message.Data, read))
		require.True(t, proto.Equal(written[0], read), "with %d plans", len(written[0].GetRun().GetPlans()))
		written = written[1:]
	}
	require.Empty(t, written)

	require.NoError(t, b.RemoveRun(t.Context(), "run"))
	require.Zero(t, storedBytes(t, b))
}

func TestAMissingPageIsNotTakenForARemovedRun(t *testing.T) {
	b, ctx, subject := testbed.Bus(t), t.Context(), bus.StateSubject("run")
	_, err := b.Append(ctx, subject, subject, 0, &pb.Record{Guidance: []string{strings.Repeat("long ", 2000)}})
	require.NoError(t, err)
	state, err := b.Last(ctx, subject)
	require.NoError(t, err)

	require.NoError(t, b.RemoveBlobs(ctx, "run"))
	err = b.Decode(ctx, state.Data, new(pb.Record))
	require.ErrorIs(t, err, bus.ErrIncomplete)
	require.NotErrorIs(t, err, bus.ErrNotFound)

	require.NoError(t, b.RemoveRun(ctx, "run"))
	require.ErrorIs(t, b.Decode(ctx, state.Data, new(pb.Record)), bus.ErrNotFound)
}
