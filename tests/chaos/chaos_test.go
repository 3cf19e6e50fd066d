package chaos

import (
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

var (
	faultCount = flag.Int("faults", len(kinds), "how many faults to do; each kind comes once before any comes by chance")
	seed       = flag.Uint64("seed", 1, "chooses the faults, their victims and their times")
)

const (
	// After so many faults the runs are left to end, and nothing may be left over.
	round = 100
	users = 6
	// meanGap is from one fault's start to the next's. Most last longer, so they overlap.
	meanGap = 1200 * time.Millisecond
)

type tally struct{ runs, forks, followUps, succeeded, calls, repeats atomic.Int64 }

// retention must outlast any chain of faults, or a run is rightly removed before its user can check it or follow it up.
// A short storm has no long chains, and would only wait longer for its last removals.
func retention() time.Duration {
	if *faultCount < round {
		return 45 * time.Second
	}
	return 2 * time.Minute
}

func TestNothingIsLostWhateverIsKilled(t *testing.T) {
	s := &storm{cluster: newCluster(t, "--lease", lease.String(), "--retention", retention().String()), races: make(chan race)}
	undisturbed := s.undisturbed()
	s.cutOffSubmission()
	r, possible, total := rand.New(rand.NewPCG(*seed, 0)), s.possible(), new(tally)
	var deck []kind
	for _, k := range possible {
		deck = append(deck, slices.Repeat([]kind{k}, k.weight)...)
	}
	for done := 0; done < *faultCount && !t.Failed(); {
		var (
			underWay, working sync.WaitGroup
			calm              atomic.Bool
		)
		for n := range users {
			working.Go(func() {
				for !calm.Load() {
					if n == 0 {
						s.useBatch(undisturbed, total)
					} else {
						s.use(undisturbed, total)
					}
				}
			})
		}
		for end := min(done+round, *faultCount); done < end && !t.Failed(); done++ {
			s.last(r, 0, 2*meanGap)
			k := deck[r.IntN(len(deck))]
			if done < len(possible) {
				k = possible[done]
			}
			s.strike(k, r.Uint64(), &underWay)
		}
		underWay.Wait()
		calm.Store(true)
		working.Wait()
		s.checkLeftovers(done == *faultCount)
		s.checkGoroutines()
		t.Logf("%d faults; %d runs, %d forks and %d follow-ups, of which %d were delivered and the rest lost a race",
			done, total.runs.Load(), total.forks.Load(), total.followUps.Load(), total.succeeded.Load())
		t.Logf("%d model calls, of which %d were repeats", total.calls.Load(), total.repeats.Load())
	}
	s.reportKinds(t)
}

// undisturbed makes a run of each course before any fault, and checks its work to the letter.
func (s *storm) undisturbed() map[course]outcome {
	const firstTry, lastTry = "one\ntwo\nhalf\n", "one\ntwo\ndone\n"
	outcomes := map[course]outcome{}
	finish := func(u *user, c course, log string) *pb.Run {
		run, err := u.follow(nil)
		require.NoError(s, err)
		expected := testbed.NewRepo(s, testbed.Files{"log": log, "other": "untouched\n"})
		require.Equal(s, expected.Git("rev-parse", "HEAD^{tree}"), run.GetDiff().GetTree(), c)
		outcomes[c] = outcome{run.GetDiff().GetTree(), len(s.model.callsOf(u.task))}
		return run
	}
	start := func(c course, child *user) *user {
		u := s.newUser(0, c, true)
		u.child = child
		require.NoError(s, u.create())
		return u
	}
	fork := s.newUser(0, forked, false)
	first := start(once, fork)
	next, err := first.followUp(0, finish(first, once, lastTry))
	require.NoError(s, err)
	finish(next, followedUp, lastTry+lastTry)
	finish(fork, forked, lastTry+"forked\n")
	finish(start(steered, nil), steered, lastTry)
	finish(start(twice, nil), twice, firstTry+lastTry)
	finish(start(corrected, nil), corrected, lastTry+"patched\nmended\n")
	finish(start(paired, nil), paired, firstTry+lastTry)
	outcomes[refreshed] = s.undisturbedRefresh(lastTry)
	return outcomes
}

// use takes one run through the storm, and then its fork or its follow-up if it has one.
func (s *storm) use(undisturbed map[course]outcome, total *tally) {
	n := int(total.runs.Add(1))
	c := []course{twice, once, steered, corrected, paired, once, refreshed, once}[n%8]
	u := s.newUser(n, c, n%3 != 0)
	if n%4 == 1 {
		u.child = s.newUser(n, forked, false)
	}
	if err := u.create(); err != nil {
		s.Errorf("create %s: %v", u.task, err)
		return
	}
	run := s.finish(u, undisturbed[c], total)
	if c == once && n%8 > 1 {
		s.useFollowUp(n, u, run, undisturbed[followedUp], total)
	}
	if c == refreshed && run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED {
		total.followUps.Add(1)
		if err := u.mergeDelivered(n, run); err != nil {
			s.Errorf("refresh %s: %v", u.task, err)
		}
	}
	if u.child != nil && u.child.id != "" {
		total.forks.Add(1)
		s.finish(u.child, undisturbed[forked], total)
	}
}

// finish follows a run to its end, and checks it.
func (s *storm) finish(u *user, undisturbed outcome, total *tally) *pb.Run {
	var repeats int
	run, err := u.follow(s.races)
	if err == nil {
		repeats, err = s.check(u, run, undisturbed)
	}
	s.record("run %s, %s: %s %v", u.id, u.task, run.GetState(), err)
	if err != nil {
		s.Errorf("run %s, %s: %v", u.id, u.task, err)
	}
	total.calls.Add(int64(len(s.model.callsOf(u.task))))
	total.repeats.Add(int64(repeats))
	if run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED {
		total.succeeded.Add(1)
	}
	return run
}
