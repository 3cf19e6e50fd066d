package backend_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/executor/internal/backend"
)

func TestALockHoldsUpOnlyItsOwnKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var locks backend.Locks
		unlock, locked := locks.TryLock("a")
		require.True(t, locked)
		_, locked = locks.TryLock("a")
		require.False(t, locked)
		require.NoError(t, locks.Wait(t.Context(), "b"))

		impatient, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		_, err := locks.Lock(impatient, "a")
		require.ErrorIs(t, err, context.DeadlineExceeded)

		started := time.Now()
		time.AfterFunc(time.Minute, unlock)
		_, err = locks.Lock(t.Context(), "a")
		require.NoError(t, err)
		require.Equal(t, time.Minute, time.Since(started))
	})
}
