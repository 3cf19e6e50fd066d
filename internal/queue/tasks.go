package queue

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
)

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
