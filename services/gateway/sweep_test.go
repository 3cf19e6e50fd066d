package gateway

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

func TestASweepReleasesOnlyTheSourceThatARunDidNotGet(t *testing.T) {
	b, ctx := testbed.Bus(t), t.Context()
	g := New(Settings{}, b, tree.Cache{}, slog.New(slog.DiscardHandler))
	archives := map[string]*pb.Blob{}
	for _, scope := range []string{"source-first-try", "source-second-try"} {
		require.NoError(t, b.Hold(ctx, scope, "run"))
		archive, err := b.PutBytes(ctx, scope, []byte("code"))
		require.NoError(t, err)
		archives[scope] = archive
	}
	require.NoError(t, g.store(ctx, &pb.Record{Run: &pb.Run{Id: "run", Source: &pb.Source{Archive: archives["source-second-try"]}}}, 0))
	for scope, archive := range archives {
		require.NoError(t, g.remove(ctx, &pb.Sweep{Holder: "run", Source: scope}))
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
