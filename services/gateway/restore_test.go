package gateway

import (
	"bytes"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/internal/tree"
)

func TestARestoreLeavesNoStrayAndOneThatWasCutOffDoesNotOpen(t *testing.T) {
	ctx, old := t.Context(), testbed.Bus(t)
	stray, err := old.PutBytes(ctx, "aaaaaaaaaaaa", []byte("of a run that began during the backup"))
	var backup bytes.Buffer
	require.NoError(t, errors.Join(err, old.Hold(ctx, "source-a", "UPLOAD"), old.Backups().Backup(ctx, &backup)))

	restored := testbed.Bus(t)
	g := New(Settings{}, restored, tree.Cache{}, quiet)
	_, err = g.Restore(ctx, bytes.NewReader(backup.Bytes()))
	require.NoError(t, err)
	require.ErrorIs(t, restored.Get(ctx, stray, io.Discard), bus.ErrNotFound)
	timers, err := restored.Oldest(ctx, bus.SweepSubject("*"))
	require.NoError(t, err)
	require.Contains(t, string(timers[0].Data), "UPLOAD")

	half := testbed.Bus(t)
	_, err = half.Backups().Restore(ctx, bytes.NewReader(backup.Bytes()), func() error { return io.ErrUnexpectedEOF })
	require.Error(t, err)
	_, err = bus.Open(ctx, half.JS.Conn())
	require.ErrorIs(t, err, bus.ErrHalfRestored)
}
