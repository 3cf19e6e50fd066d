package queue

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

// errSlotTaken ends a task whose slot a job needs.
var errSlotTaken = errors.New("a job needs the slot")

// slots are those of one pool. A job holds one, and may borrow those that are free. A job that arrives takes a
// lent one back, so borrowing never keeps another run or tenant waiting.
type slots struct {
	free *semaphore.Weighted

	mu    sync.Mutex
	loans []*loan
}

// A loan is one slot that a task has borrowed.
type loan struct{ recall context.CancelCauseFunc }

func newSlots(n int) *slots { return &slots{free: semaphore.NewWeighted(int64(n))} }

// occupy gives a job its slot. The pool fetches no more jobs than it has slots, so this waits only for a task to stop.
func (s *slots) occupy() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.free.TryAcquire(1) {
		s.recallNewest()
		_ = s.free.Acquire(context.Background(), 1) // which fails only if its context ends
	}
	return func() { s.free.Release(1) }
}

// recallNewest ends the task that has the least work to lose.
func (s *slots) recallNewest() {
	if n := len(s.loans); n > 0 {
		s.loans[n-1].recall(errSlotTaken)
		s.loans = s.loans[:n-1]
	}
}

// Borrow takes a free slot, if there is one. The context ends if a job needs the slot, which must then be given back soon.
type Borrow func(context.Context) (_ context.Context, giveBack func(), ok bool)

// borrow takes a free slot, if there is one. The context ends with errSlotTaken if it is wanted back.
func (s *slots) borrow(ctx context.Context) (_ context.Context, giveBack func(), ok bool) {
	if s == nil {
		return nil, nil, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.free.TryAcquire(1) {
		return nil, nil, false
	}
	ctx, recall := context.WithCancelCause(ctx)
	own := &loan{recall}
	s.loans = append(s.loans, own)
	giveBack = func() {
		s.free.Release(1) // first, as occupy waits for this while it holds the lock
		s.mu.Lock()
		defer s.mu.Unlock()
		s.loans = slices.DeleteFunc(s.loans, func(other *loan) bool { return other == own })
		recall(nil)
	}
	return ctx, giveBack, true
}

// A Task is a part of a job that needs a slot. It may be stopped at any point, and run again.
type Task func(context.Context) error

// SideBySide does all tasks: in the job's own slot one after another, and in as many more as the pool has free.
// The first error stops the rest.
func (w *Work) SideBySide(ctx context.Context, tasks ...Task) error {
	group, ctx := errgroup.WithContext(ctx)
	ownSlot := semaphore.NewWeighted(1)
	inOwnSlot := func(tasks ...Task) (err error) {
		defer Catch(&err)
		if err := ownSlot.Acquire(ctx, 1); err != nil {
			return err
		}
		defer ownSlot.Release(1)
		for _, task := range tasks {
			if err := task(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	for len(tasks) > 1 {
		lent, giveBack, ok := w.slots.borrow(ctx)
		if !ok {
			break
		}
		task := tasks[len(tasks)-1]
		tasks = tasks[:len(tasks)-1]
		group.Go(func() error {
			err := runOnLoan(lent, task, giveBack)
			if errors.Is(err, errSlotTaken) {
				return inOwnSlot(task)
			}
			return err
		})
	}
	group.Go(func() error { return inOwnSlot(tasks...) })
	return group.Wait()
}

// runOnLoan trusts nothing of a task that was told to stop, as it may have taken that for a failure of its own.
func runOnLoan(lent context.Context, task Task, giveBack func()) (err error) {
	defer giveBack()
	defer Catch(&err)
	err = task(lent)
	if errors.Is(context.Cause(lent), errSlotTaken) {
		return errSlotTaken
	}
	return err
}
