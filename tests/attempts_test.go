package tests

import (
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

// atOnce is all of one execution in one reply, so that it does not matter which attempt gets it.
func atOnce(content string) modeltest.Reply {
	return modeltest.Reply{Calls: slices.Concat(write("greeting", content).Calls, done.Calls)}
}

func TestTheBestOfSeveralAttemptsIsDelivered(t *testing.T) {
	s, met := greet(), new(sync.WaitGroup)
	s.Executor = replies{atOnce("nope\n"), atOnce("hello\nand\nmore\n"), atOnce("hello\n")}
	met.Add(3)
	for i := range s.Executor { // none is answered until all three ask at once
		s.Executor[i].Before = func(*http.Request) {
			met.Done()
			met.Wait()
		}
	}
	w := newWorld(t, greeting, s).inDocker(testbed.BareImage).withRaceDetector()
	run := w.cli("run", "Greet", "--yes", "--attempts", "3", "--json").exits(0).
		says("carried out 3 times", "[3] write_file greeting", "is kept").run()

	require.Equal(t, "hello", w.repo.Git("show", run.GetBranch()+":greeting"))
	require.Len(t, run.GetPlans(), 1)
	require.Len(t, w.model.Requests("reviewer"), 2, "what failed is not reviewed")
	require.EqualValues(t, len(w.model.Requests("")), run.GetUsage().GetModelCalls())
	require.Empty(t, w.containers(run))
	w.cli("recheck", w.evidence(run)).exits(0)
	w.cli("show", run.GetId()).exits(0).says("Attempts at plan 1", "1 file, +3 -1", "1 file, +1 -1", "failed")
}

func TestAttemptsThatAllFailArePlannedAgain(t *testing.T) {
	s := greet()
	s.Planner = append(s.Planner, s.Planner[0])
	s.Executor = replies{atOnce("no\n"), atOnce("no\nway\n"), atOnce("still no\n"), atOnce("hello\n")}
	w := newWorld(t, greeting, s)
	run := w.json(0, "run", "Greet", "--yes", "--attempts", "2")
	require.Len(t, run.GetAttempts(), 4)
	require.Equal(t, "hello", w.repo.Git("show", run.GetBranch()+":greeting"))
	require.NotContains(t, w.told("planner"), "+way", "the next plan starts from the attempt that was kept")
	w.cli("show", run.GetId()).exits(0).says("Attempts at plan 1", "Attempts at plan 2")
	w.cli("run", "Greet", "--attempts", "17").exits(2).says("attempts", "16")
}

func TestAttemptsSurviveAKillAndStopAtACancel(t *testing.T) {
	s := greet()
	held, arrived := stall(atOnce("hello\n"))
	s.Executor = replies{atOnce("hello\nthere\n"), held}
	w := newWorld(t, greeting, s).withRaceDetector()
	first := w.start("run", "Greet", "--yes", "--attempts", "2")
	id := first.await(`Run (\w{12})`)[1]
	testbed.Receive(t, arrived)
	first.await(`\[\d\] .*passed`)
	require.NoError(t, first.Process.Kill())
	first.wait()

	run := w.json(0, "watch", id)
	require.Equal(t, "hello", w.repo.Git("show", run.GetBranch()+":greeting"))
	require.Len(t, w.model.Requests("executor"), 3, "only the call in flight is repeated")

	one, oneArrived := stall(done)
	two, twoArrived := stall(done)
	w.model.Add(script{Planner: s.Planner, Executor: replies{one, two}})
	second := w.start("run", "Greet", "--yes", "--attempts", "2")
	id = second.await(`Run (\w{12})`)[1]
	testbed.Receive(t, oneArrived)
	testbed.Receive(t, twoArrived)
	for _, each := range w.json(4, "cancel", id).GetAttempts() {
		require.Equal(t, "cancelled", each.GetSetback())
	}
	second.wait().exits(4)
}

func TestAnIdleAttemptDoesNotWinOnEarlierWork(t *testing.T) {
	s := greet()
	s.Planner, s.Summary = slices.Repeat(s.Planner, 2), slices.Repeat(s.Summary, 2)
	s.Executor = replies{atOnce("hello\n"), atOnce("hello\n"), done, atOnce("hello\nworld\n")}
	w := newWorld(t, greeting, s)
	id := w.json(3, "run", "Greet", "--auto-approve", "plan", "--attempts", "2").GetId()
	require.Contains(t, w.json(3, "revise", id, "-m", "Add the world").GetApproval().GetText(), "+world")
}

func TestTheAttemptThatIsKeptIsReviewedOnWhatIsLeft(t *testing.T) {
	s := greet()
	s.Executor = replies{atOnce("hello\n"), atOnce("hello\n")}
	w := newWorld(t, greeting, s)
	run := w.json(0, "run", "Greet", "--yes", "--attempts", "2", "--max-model-calls", "4")
	require.Len(t, w.model.Requests("reviewer"), 1)
	require.Empty(t, run.GetVerdict().GetRisks())
}
