package queue

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A gauge counts the tasks that run at once. Each takes a minute of the test's clock.
type gauge struct{ running, finished atomic.Int32 }

func (g *gauge) task(ctx context.Context) error {
	g.running.Add(1)
	defer g.running.Add(-1)
	select {
	case <-time.After(time.Minute):
		g.finished.Add(1)
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// start runs three tasks as one job, and returns once they have begun.
func (g *gauge) start(t *testing.T, pool *slots) <-chan error {
	release := pool.occupy()
	ended := make(chan error)
	go func() {
		err := (&Work{slots: pool}).SideBySide(t.Context(), g.task, g.task, g.task)
		release()
		ended <- err
	}()
	synctest.Wait()
	return ended
}

func TestTasksUseTheFreeSlotsAndNoMore(t *testing.T) {
	for size, want := range map[int]int32{1: 1, 2: 2, 8: 3} {
		synctest.Test(t, func(t *testing.T) {
			var g gauge
			pool := newSlots(size)
			ended := g.start(t, pool)
			assert.Equal(t, want, g.running.Load())
			require.NoError(t, <-ended)
			require.EqualValues(t, 3, g.finished.Load())
			require.Equal(t, size, pool.free, "every slot is free again")
		})
	}
}

func TestAJobTakesALentSlotBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gauge
		pool := newSlots(3)
		ended := g.start(t, pool)
		for _, left := range []int32{2, 1} {
			defer pool.occupy()()
			synctest.Wait()
			assert.Equal(t, left, g.running.Load())
			assert.Zero(t, g.finished.Load(), "the job waited for no task")
		}
		require.NoError(t, <-ended)
		require.EqualValues(t, 3, g.finished.Load(), "the tasks that were stopped ran again")
	})
}

func TestALoanThatEndsAsJobsArriveIsNotRecalledInPlaceOfAnother(t *testing.T) {
	for range 20 {
		pool := newSlots(2)
		patience, stop := context.WithTimeout(t.Context(), time.Minute)
		older, giveBackOlder, _ := pool.borrow(patience)
		context.AfterFunc(older, giveBackOlder)
		_, giveBackNewer, _ := pool.borrow(t.Context())

		// The newer loan gets as far as the lock, and two jobs come before it.
		pool.mu.Lock()
		go giveBackNewer()
		runtime.Gosched()
		pool.mu.Unlock()
		pool.occupy()
		pool.occupy()

		require.ErrorIs(t, context.Cause(older), errSlotTaken)
		stop()
	}
}

func TestAPoolThatIsNotReadyLendsNoSlot(t *testing.T) {
	for _, ready := range []bool{false, true} {
		pool := Pool{Ready: func() bool { return ready }, slots: newSlots(1)}
		_, _, lent := pool.borrowIfReady(t.Context())
		require.Equal(t, ready, lent)
	}
}

func TestAFailingTaskStopsTheOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g gauge
		pool := newSlots(3)
		defer pool.occupy()()
		broken := errors.New("broken")
		err := (&Work{slots: pool}).SideBySide(t.Context(), g.task, g.task, func(context.Context) error { return broken })
		require.ErrorIs(t, err, broken)
		require.Zero(t, g.finished.Load())
	})
}
