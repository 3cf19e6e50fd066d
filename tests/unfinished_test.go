package tests

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestAnAttemptWhoseReviewWasRefusedDoesNotWin(t *testing.T) {
	s := greet()
	s.Executor = replies{atOnce("hello\n"), atOnce("hello\nfriend\n")}
	w := newWorld(t, greeting, script{})
	endpoint := httptest.NewServer(inOrder(s, func(request modeltest.Request) modeltest.Reply {
		if strings.Contains(request.Text(), "+friend") {
			return modeltest.Review(true, "Is a friend wanted?")
		}
		return modeltest.Reply{Status: http.StatusBadRequest, Content: "no"}
	}))
	t.Cleanup(endpoint.Close)
	w.set("OPENAI_BASE_URL=" + endpoint.URL)

	run := w.json(3, "run", "Greet", "--yes", "--attempts", "2")
	require.Contains(t, run.GetApproval().GetText(), "+friend")
	for _, attempt := range run.GetAttempts() {
		review := attempt.GetVerdict().GetReview()
		require.Equal(t, attempt.GetChosen(), review.GetApprove())
		require.Equal(t, !attempt.GetChosen(), review.GetUnfinished())
	}
}

// inOrder is a model that follows a script, but has a function answer for the reviewer.
func inOrder(s script, review modeltest.Func) modeltest.Func {
	queued := map[string]chan modeltest.Reply{}
	for role, all := range map[string]replies{"planner": s.Planner, "executor": s.Executor, "summary": s.Summary} {
		queued[role] = make(chan modeltest.Reply, len(all))
		for _, reply := range all {
			queued[role] <- reply
		}
		close(queued[role])
	}
	return func(request modeltest.Request) modeltest.Reply {
		if request.Role == "reviewer" {
			return review(request)
		}
		return <-queued[request.Role]
	}
}

func TestACancelDuringAttemptsKeepsTheDiffOfTheOneThatWasDone(t *testing.T) {
	s := greet()
	held, arrived := stall(done)
	s.Executor = replies{atOnce("hello\n"), held}
	w := newWorld(t, greeting, s)
	racing := w.start("run", "Greet", "--yes", "--attempts", "2")
	id := racing.await(`Run (\w{12})`)[1]
	testbed.Receive(t, arrived)
	racing.await(`\[\d\] .*passed`)
	w.cli("cancel", id).exits(4).says("The work is kept")
	racing.wait().exits(4)
	w.cli("diff", id).exits(0).says("-bye\n+hello\n")
	w.cli("evidence", id, "-o", "-").exits(2).says("nothing delivered")
}
