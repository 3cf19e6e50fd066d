package queue

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// errSlotTaken ends a task whose slot a job needs.
var errSlotTaken = errors.New("a job needs the slot")

// slots are those of one pool. A job holds one, and may borrow those that are free. A job that arrives takes a
// lent one back, so borrowing never keeps another run or tenant waiting.
type slots struct {
	mu    sync.Mutex
	freed sync.Cond
	// free counts the slots that nobody holds, and waiting the jobs that have first claim on them.
	free, waiting int
	// loans are those that still hold their slot and have not been recalled, oldest first.
	loans []*loan
}

// A loan is one slot that a task has borrowed.
type loan struct{ recall context.CancelCauseFunc }

func newSlots(n int) *slots {
	s := &slots{free: n}
	s.freed.L = &s.mu
	return s
}

// occupy gives a job its slot. The pool fetches no more jobs than it has slots, so this waits only for a task to stop.
func (s *slots) occupy() (release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting++
	if s.waiting > s.free {
		s.recallNewest()
	}
	for s.free == 0 {
		s.freed.Wait()
	}
	s.waiting--
	s.free--
	return func() { s.release(nil) }
}

// release frees a job's slot, or a loan's. The loan ends in the same step, or a job could recall it and get nothing.
func (s *slots) release(ended *loan) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.loans = slices.DeleteFunc(s.loans, func(other *loan) bool { return other == ended })
	s.free++
	s.freed.Signal()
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

// borrow is a Borrow. The context ends with errSlotTaken if the slot is wanted back.
func (s *slots) borrow(ctx context.Context) (_ context.Context, giveBack func(), ok bool) {
	if s == nil {
		return nil, nil, false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free <= s.waiting {
		return nil, nil, false
	}
	s.free--
	ctx, recall := context.WithCancelCause(ctx)
	own := &loan{recall}
	s.loans = append(s.loans, own)
	giveBack = func() {
		s.release(own)
		recall(nil)
	}
	return ctx, giveBack, true
}
