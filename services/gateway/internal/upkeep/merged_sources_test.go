package upkeep

import (
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

func TestARefreshedRunKeepsBothSourcesUntilItIsRemoved(t *testing.T) {
	b, ctx := testbed.Bus(t), t.Context()
	log := slog.New(slog.DiscardHandler)
	copies := tree.Cache{Dir: t.TempDir(), Bus: b}
	retention := Retention{Runs: store.New(b, store.Options{Log: log}).Runs, Blobs: b, Copies: copies, Log: log}
	var archives []*pb.Blob
	for _, scope := range []string{"source-old", "source-new"} {
		require.NoError(t, b.Hold(ctx, scope, "run"))
		archive, err := b.PutBytes(ctx, scope, []byte("code"))
		require.NoError(t, err)
		archives = append(archives, archive)
	}
	fire := func(scope string) {
		removal := &workerv1.Timer_Removal{Removal: &workerv1.Removal{Holder: "run", Source: scope}}
		require.NoError(t, retention.Fire(ctx, &workerv1.Timer{Task: removal}))
	}
	areStored := func(want bool) {
		for _, archive := range archives {
			stored, err := b.Has(ctx, archive)
			require.NoError(t, err)
			require.Equal(t, want, stored, archive.GetScope())
		}
	}
	record := &pb.Record{Run: &pb.Run{Id: "run", Source: &pb.Source{Archive: archives[1]}}, MergedSources: archives}
	sequence, err := b.Append(ctx, bus.StateSubject("run"), bus.StateSubject("run"), 0, record)
	require.NoError(t, err)
	fire("source-old")
	fire("source-new")
	areStored(true)

	record.Run.RemoveTime = timestamppb.Now()
	_, err = b.Append(ctx, bus.StateSubject("run"), bus.StateSubject("run"), sequence, record)
	require.NoError(t, err)
	fire("source-new")
	areStored(false)
}
