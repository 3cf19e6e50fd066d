package upkeep

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

func TestARemovalReleasesOnlyTheSourceThatARunDidNotGet(t *testing.T) {
	b, ctx := testbed.Bus(t), t.Context()
	log := slog.New(slog.DiscardHandler)
	retention := Retention{Runs: store.New(b, store.Options{Log: log}).Runs, Blobs: b, Copies: tree.Cache{Dir: t.TempDir(), Bus: b}}
	archives := map[string]*pb.Blob{}
	for _, scope := range []string{"source-first-try", "source-second-try"} {
		require.NoError(t, b.Hold(ctx, scope, "run"))
		archive, err := b.PutBytes(ctx, scope, []byte("code"))
		require.NoError(t, err)
		archives[scope] = archive
	}
	record := &pb.Record{Run: &pb.Run{Id: "run", Source: &pb.Source{Archive: archives["source-second-try"]}}}
	_, err := b.Append(ctx, bus.StateSubject("run"), bus.StateSubject("run"), 0, record)
	require.NoError(t, err)
	for scope, archive := range archives {
		removal := &workerv1.Timer_Removal{Removal: &workerv1.Removal{Holder: "run", Source: scope}}
		require.NoError(t, retention.Fire(ctx, &workerv1.Timer{Task: removal}))
		stored, err := b.Has(ctx, archive)
		require.NoError(t, err)
		require.Equal(t, scope == "source-second-try", stored, scope)
	}
}

func TestOnlyAGatewaysOldTemporaryFilesAreRemoved(t *testing.T) {
	dir, old := t.TempDir(), time.Now().Add(-staleTime-time.Minute)
	for _, name := range []string{"greenlight-clone-1", "greenlight-clone-notes", "greenlight-commit-2"} {
		require.NoError(t, os.Mkdir(filepath.Join(dir, name), 0o700))
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), old, old))
	}
	require.NoError(t, os.Chtimes(filepath.Join(dir, "greenlight-commit-2"), old, time.Now()))
	removeStaleTemps(dir)
	left, err := filepath.Glob(filepath.Join(dir, "*"))
	require.NoError(t, err)
	require.Equal(t, []string{filepath.Join(dir, "greenlight-clone-notes"), filepath.Join(dir, "greenlight-commit-2")}, left)
}
