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

type tally struct{ runs, succeeded, calls, repeats atomic.Int64 }

func TestNothingIsLostWhateverIsKilled(t *testing.T) {
	s := &storm{cluster: newCluster(t, "--lease", lease.String(), "--retention", "45s"), races: make(chan bool)}
	undisturbed := map[course]outcome{once: s.undisturbed(once), twice: s.undisturbed(twice), paired: s.undisturbed(paired)}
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
		for range users {
			working.Go(func() {
				for !calm.Load() {
					s.use(undisturbed, total)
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
		t.Logf("%d faults; %d runs, of which %d were delivered and the rest lost a race; %d model calls, of which %d were repeats",
			done, total.runs.Load(), total.succeeded.Load(), total.calls.Load(), total.repeats.Load())
	}
	counts := map[string]int{}
	for _, f := range s.faults {
		counts[f.kind]++
	}
	for _, k := range kinds {
		t.Logf("%5d %s", counts[k.name], k.name)
	}
}

// undisturbed makes a run before any fault, and checks its work to the letter.
func (s *storm) undisturbed(c course) outcome {
	u := s.newUser(0, c, true)
	require.NoError(s, u.create())
	run, err := u.follow(nil)
	require.NoError(s, err)
	want := map[bool]string{false: "one\ntwo\ndone\n", true: "one\ntwo\nhalf\none\ntwo\ndone\n"}[c != once]
	require.Equal(s, want+"untouched\n", s.origin.Show(run.GetBranch(), "log")+s.origin.Show(run.GetBranch(), "other"))
	return outcome{run.GetDiff().GetTree(), len(s.model.callsOf(u.task))}
}

// use takes one run through the storm, and checks it.
func (s *storm) use(undisturbed map[course]outcome, total *tally) {
	n := int(total.runs.Add(1))
	c := []course{twice, once, once, once, paired, once, once, once}[n%8]
	u := s.newUser(n, c, n%3 != 0)
	var (
		run     *pb.Run
		repeats int
	)
	err := u.create()
	if err == nil {
		run, err = u.follow(s.races)
	}
	if err == nil {
		repeats, err = s.check(u, run, undisturbed[c])
	}
	if s.record("run %s, %s: %s %v", u.id, u.task, run.GetState(), err); err != nil {
		s.Errorf("run %s, %s: %v", u.id, u.task, err)
	}
	total.calls.Add(int64(len(s.model.callsOf(u.task))))
	if total.repeats.Add(int64(repeats)); run.GetState() == pb.RunState_RUN_STATE_SUCCEEDED {
		total.succeeded.Add(1)
	}
}
