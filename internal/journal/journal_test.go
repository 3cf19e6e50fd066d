package journal_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/testbed"
)

var job = &pb.Job{RunId: "run", Id: "1-plan", Number: 1, Kind: pb.JobKind_JOB_KIND_PLAN}

func claim() *pb.Entry { return &pb.Entry{Body: &pb.Entry_Claim{Claim: &pb.Claim{}}} }

func read(tb testing.TB, b *bus.Bus) *journal.Journal {
	j, err := journal.Read(tb.Context(), b, job)
	require.NoError(tb, err)
	return j
}

func TestAClaimFencesOffTheWorkerBefore(t *testing.T) {
	b := testbed.Bus(t)
	first := read(t, b)
	require.NoError(t, first.Append(t.Context(), claim()))
	require.NoError(t, first.Check(t.Context()))

	second := read(t, b)
	require.NoError(t, second.Append(t.Context(), claim()))
	require.ErrorIs(t, first.Check(t.Context()), journal.ErrFenced)
	require.ErrorIs(t, first.Append(t.Context(), &pb.Entry{Body: &pb.Entry_Reply{Reply: &pb.Reply{}}}), journal.ErrFenced)
	require.Len(t, read(t, b).Entries(), 2)
}

func TestACancelClosesAnEmptyJournalOnce(t *testing.T) {
	b := testbed.Bus(t)
	late := read(t, b)
	for range 2 {
		require.NoError(t, journal.Cancel(t.Context(), b, job))
	}
	require.ErrorIs(t, late.Append(t.Context(), claim()), journal.ErrFenced)
	require.True(t, read(t, b).Closed())
	require.Len(t, read(t, b).Entries(), 1)
}

func TestUsageAddsUpTheReplies(t *testing.T) {
	b := testbed.Bus(t)
	j := read(t, b)
	calls := []*pb.Usage{
		{ModelCalls: 1, InputTokens: 10, Cost: 0.5},
		{ModelCalls: 1, InputTokens: 20, OutputTokens: 3, Estimated: true},
	}
	for _, usage := range calls {
		require.NoError(t, j.Append(t.Context(), &pb.Entry{Body: &pb.Entry_Reply{Reply: &pb.Reply{Usage: usage}}}))
	}
	got := read(t, b).Usage()
	got.Duration = nil
	require.Equal(t, (&pb.Usage{ModelCalls: 2, InputTokens: 30, OutputTokens: 3, Cost: 0.5, Estimated: true}).String(), got.String())
}

// BenchmarkAppend compares a journal entry of 2 KB with a bare synced write of as much.
func BenchmarkAppend(b *testing.B) {
	j, text := read(b, testbed.Bus(b)), strings.Repeat("x", 2000)
	file, err := os.Create(filepath.Join(b.TempDir(), "bare"))
	require.NoError(b, err)
	defer file.Close()
	var own, bare time.Duration
	for b.Loop() {
		start := time.Now()
		require.NoError(b, j.Append(b.Context(), &pb.Entry{Body: &pb.Entry_Note{Note: &pb.Note{Text: text}}}))
		own += time.Since(start)
		start = time.Now()
		_, err := file.WriteString(text)
		require.NoError(b, errors.Join(err, file.Sync()))
		bare += time.Since(start)
	}
	b.ReportMetric(own.Seconds()*1e3/float64(b.N), "ms/append")
	b.ReportMetric(float64(own)/float64(bare), "fsyncs/append")
	b.ReportMetric(0, "ns/op")
}
