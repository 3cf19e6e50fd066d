package bus_test

import (
	"crypto/ed25519"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/greenlight/greenlight/internal/testbed"
)

func TestRacingGatewaysMakeOneKey(t *testing.T) {
	b, keys := testbed.Bus(t), make([]ed25519.PrivateKey, 16)
	var racing errgroup.Group
	for i := range keys {
		racing.Go(func() (err error) {
			keys[i], err = b.Keys().EvidenceKey(t.Context())
			return err
		})
	}
	require.NoError(t, racing.Wait())
	for _, key := range keys {
		require.Equal(t, keys[0], key)
	}
	another, err := testbed.Bus(t).Keys().EvidenceKey(t.Context())
	require.NoError(t, err)
	require.NotEqual(t, keys[0], another)
}
