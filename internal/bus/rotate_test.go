package bus_test

import (
	"bytes"
	"crypto/ed25519"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestRacingRotationsLoseNoPublicKeyAndKeepOnePrivateKey(t *testing.T) {
	b, ctx := testbed.Bus(t), t.Context()
	made := make([]ed25519.PrivateKey, 8)
	var racing errgroup.Group
	for i := range made {
		racing.Go(func() (err error) {
			made[i], err = b.Keys().RotateEvidenceKey(ctx, false)
			return err
		})
	}
	require.NoError(t, racing.Wait())
	stored, err := b.Count(ctx, b.Tokens, bus.TokenSubject("*"))
	require.NoError(t, err)
	require.EqualValues(t, 1, stored)

	var backup bytes.Buffer
	require.NoError(t, b.Backups().Backup(ctx, &backup))
	restored := testbed.Bus(t)
	_, err = restored.Backups().Restore(ctx, bytes.NewReader(backup.Bytes()), func() error { return nil })
	require.NoError(t, err)
	keys, err := restored.Keys().EvidenceKeys(ctx)
	require.NoError(t, err)
	trusted := append([]ed25519.PublicKey{keys.Signing.Public().(ed25519.PublicKey)}, keys.Retired...)
	require.Len(t, trusted, len(made))
	for _, key := range made {
		require.Contains(t, trusted, key.Public())
	}
}
