package delivery

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
)

func TestARemoteTakesOnlyAPartOfItsTenantsTurns(t *testing.T) {
	turns := newTurns(turnsPerRemote + 2)
	now, cancel := context.WithCancel(t.Context())
	cancel()
	var done func()
	free := func(tenant, remote string) bool {
		release, err := turns.take(now, tenant, remote)
		if err == nil && done == nil {
			done = release
		}
		return err == nil
	}
	for range turnsPerRemote {
		require.True(t, free("red", "silent"))
	}
	require.False(t, free("red", "silent"))
	require.True(t, free("blue", "silent"))
	for n := range 3 {
		require.Equal(t, n < 2, free("red", fmt.Sprint("other", n)))
	}

	waited := make(chan error)
	go func() {
		_, err := turns.take(t.Context(), "red", "silent")
		waited <- err
	}()
	done()
	require.NoError(t, testbed.Receive(t, waited))
}
