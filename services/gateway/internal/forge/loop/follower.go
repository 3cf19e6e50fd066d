package loop

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
)

const (
	// gatherTime is the least time between two passes, so that a burst of changes or of webhooks makes one.
	gatherTime = time.Second
	// longestRetry is the most that a thread waits after a failure.
	longestRetry = 5 * time.Minute
	// After maxFailedPasses in a row the repository is given up, so that a gateway which can reach the forge may take it.
	maxFailedPasses = 3
)

// A follower takes the turns of one repository's work.
type follower struct {
	*session
	reporter *reporter
	// failing is the work that waits after a failure. It holds up no other.
	failing map[work]retry
}

// work is one kind of it, on one thread.
type work struct {
	kind string
	at   forge.Thread
}

type retry struct {
	at   time.Time
	wait time.Duration
}

func newFollower(s *session) *follower {
	return &follower{session: s, reporter: &reporter{session: s, unsure: time.Now()}, failing: map[work]retry{}}
}

// serve polls the forge, and in between reports on runs as they change. It ends when another gateway may have taken over.
func (f *follower) serve(ctx context.Context, runChanged <-chan struct{}) error {
	ticker := time.NewTicker(f.loop.Poll)
	defer ticker.Stop()
	pass, failed := f.poll, 0
	for ctx.Err() == nil {
		err := pass(ctx)
		if err != nil {
			failed++
			if errors.Is(err, store.ErrDeposed) || failed == maxFailedPasses {
				return err
			}
			f.loop.pause(ctx, err, f.log)
			pass = f.poll
			continue
		}
		pass, failed = f.poll, 0
		_ = bus.Sleep(ctx, min(gatherTime, f.loop.Poll))
		select {
		case <-runChanged:
			pass = f.report
		case <-ticker.C:
		case <-f.nextRetry():
		case <-f.Woken:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// nextRetry receives when work that has failed may be due again, and never if there is none.
func (f *follower) nextRetry() <-chan time.Time {
	maps.DeleteFunc(f.failing, func(_ work, failure retry) bool { return time.Since(failure.at) > longestRetry }) // it is no longer needed
	if len(f.failing) == 0 {
		return nil
	}
	return time.After(f.loop.retryWait())
}

func (f *follower) poll(ctx context.Context) error {
	if err := f.Save(ctx); err != nil {
		return err
	}
	f.writers = map[forge.User]bool{}
	if err := f.readComments(ctx); err != nil {
		return err
	}
	if err := f.report(ctx); err != nil {
		return err
	}
	if err := f.watchPulls(ctx); err != nil {
		return err
	}
	f.forget(func(thread *storev1.Thread) bool { return !thread.GetIsPull() })
	return f.Save(ctx)
}

// try does some work on a thread, and records it. It reports false if the work has failed or was put off.
func (f *follower) try(ctx context.Context, w work, do func(*storev1.Thread) error) (bool, error) {
	failure := f.failing[w]
	if time.Now().Before(failure.at) {
		return false, nil
	}
	thread := f.thread(w.at)
	before := proto.CloneOf(thread)
	err := do(thread)
	if errors.Is(err, store.ErrDeposed) || errors.As(err, new(*forge.LimitError)) || ctx.Err() != nil {
		return false, cmp.Or(err, ctx.Err())
	}
	if err != nil {
		f.log.Warn("will try again", "thread", w.at.Number, "work", w.kind, "error", f.loop.Remotes.Explain(err))
		wait := min(max(2*failure.wait, f.loop.retryWait()), longestRetry)
		f.failing[w] = retry{at: time.Now().Add(wait), wait: wait}
	} else {
		delete(f.failing, w)
	}
	if proto.Equal(before, thread) {
		return err == nil, nil
	}
	return err == nil, f.Save(ctx)
}

// report brings each thread's comments up to date.
func (f *follower) report(ctx context.Context) error {
	for _, thread := range f.State.GetThreads() {
		if isSettled(thread) {
			continue
		}
		_, err := f.try(ctx, work{"report", placeOf(thread)}, func(thread *storev1.Thread) error { return f.reporter.report(ctx, thread) })
		if err != nil {
			return err
		}
	}
	return nil
}

// watchPulls starts what open pull requests need, and forgets those that have been closed.
func (f *follower) watchPulls(ctx context.Context) error {
	if !f.loop.verifiesPushes() && f.loop.Rounds == 0 && !slices.ContainsFunc(f.State.GetThreads(), (*storev1.Thread).GetIsPull) {
		return nil
	}
	pulls, err := f.forge.OpenPulls(ctx)
	if err != nil {
		return err
	}
	open := map[forge.Thread]bool{}
	for _, pull := range pulls {
		at := forge.Thread{Number: pull.Number, IsPull: true}
		open[at] = true
		_, err := f.try(ctx, work{"watch", at}, func(thread *storev1.Thread) error {
			verifyErr := verifier{f.session, f.reporter}.onPush(ctx, thread, pull)
			roundErr := rounds{f.session}.consider(ctx, thread, pull)
			return errors.Join(verifyErr, roundErr)
		})
		if err != nil {
			return err
		}
	}
	f.forget(func(thread *storev1.Thread) bool {
		isBlank := proto.Equal(thread, &storev1.Thread{Number: thread.GetNumber(), IsPull: true})
		return thread.GetIsPull() && (!open[placeOf(thread)] || isBlank)
	})
	return f.report(ctx)
}

// forget drops some of the threads that have nothing more to report.
func (f *follower) forget(unwanted func(*storev1.Thread) bool) {
	f.State.Threads = slices.DeleteFunc(f.State.GetThreads(), func(thread *storev1.Thread) bool {
		return isSettled(thread) && unwanted(thread)
	})
}

func isSettled(thread *storev1.Thread) bool {
	return !isUnderWay(thread.GetChange()) && !isUnderWay(thread.GetVerification()) && len(thread.GetReplies()) == 0
}

// isUnderWay holds until a run's end has been reported.
func isUnderWay(run *storev1.ThreadRun) bool { return run != nil && !run.GetOver() }
