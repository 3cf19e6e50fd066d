package store

import (
	"bytes"
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

const followed = "https://forge.test/team/shop.git"

func newForges(t *testing.T) *Store {
	return New(testbed.Bus(t), Options{Lease: 3 * time.Second, Log: slog.New(slog.DiscardHandler)})
}

func TestAFollowerThatWasReplacedStoresNothing(t *testing.T) {
	forges := newForges(t).Forges
	first, err := forges.Follow(t.Context(), followed)
	require.NoError(t, err)
	require.True(t, forges.answers(t.Context(), first.State.GetFollower()))
	require.NoError(t, forges.Wake(followed))
	testbed.Receive(t, first.Woken)
	first.State.Threads = []*storev1.Thread{{Number: 1}}
	require.NoError(t, first.Save(t.Context()))

	first.Close() // as if it had lost its connection
	second, err := forges.Follow(t.Context(), followed)
	require.NoError(t, err)
	defer second.Close()
	require.Len(t, second.State.GetThreads(), 1)
	first.State.Threads = nil
	require.ErrorIs(t, first.Save(t.Context()), ErrDeposed)
	require.NoError(t, second.Save(t.Context()))
}

func TestABackupKeepsThePlaceInTheComments(t *testing.T) {
	old, restored := newForges(t), newForges(t)
	following, err := old.Forges.Follow(t.Context(), followed)
	require.NoError(t, err)
	defer following.Close()
	following.State.Threads = []*storev1.Thread{{Number: 7}}
	require.NoError(t, following.Save(t.Context()))

	var backup bytes.Buffer
	require.NoError(t, old.bus.Backups().Backup(t.Context(), &backup))
	_, err = restored.Restore(t.Context(), bytes.NewReader(backup.Bytes()), func(context.Context, string, string) error { return nil })
	require.NoError(t, err)
	following, err = restored.Forges.Follow(t.Context(), followed)
	require.NoError(t, err)
	defer following.Close()
	require.EqualValues(t, 7, following.State.GetThreads()[0].GetNumber())
}
