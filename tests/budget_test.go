package tests

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestALimitStopsTheRunWithItsWorkKept(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.set("GREENLIGHT_PRICE=scripted=1000/1000")
	run := w.json(3, "run", "Greet", "--yes", "--max-model-calls", "2", "--max-tokens", "1500", "--max-cost", "1.5")
	require.Equal(t, pb.Cause_CAUSE_BUDGET, run.GetCause())
	require.Contains(t, run.GetReason(), "the limit of 2 model calls")
	require.Len(t, w.model.Requests(""), 2, "the planner's call counts against the executor")
	require.Len(t, run.GetDiff().GetFiles(), 1)
	require.EqualValues(t, 1500, run.GetSpec().GetLimits().GetMaxTokens())
	require.InDelta(t, 1.5, run.GetSpec().GetLimits().GetMaxCost(), 0)

	usage := w.json(0, "continue", run.GetId(), "--max-model-calls", "9", "--max-tokens", "90000", "--max-cost", "90").GetUsage()
	require.EqualValues(t, 5, usage.GetModelCalls())
	require.InDelta(t, float64(usage.GetInputTokens()+usage.GetOutputTokens())/1000, usage.GetCost(), 1e-6)
}

// On a busy machine the time may be up before the call is made, so the reply is held only until the run has stopped.
func TestTheTimeLimitEndsACallInFlight(t *testing.T) {
	released := make(chan struct{})
	s := greet()
	held := s.Planner[0]
	held.Before = func(r *http.Request) {
		select {
		case <-r.Context().Done():
		case <-released:
		}
	}
	s.Planner = replies{held}
	w := newWorld(t, greeting, s)
	run := w.json(3, "run", "Greet", "--yes", "--max-time", "3s")
	require.Equal(t, "the time limit of 3s is used up", run.GetReason())

	close(released)
	run = w.json(0, "continue", run.GetId(), "--max-time", "1h")
	require.Equal(t, "hello\n", w.repo.Show(run.GetBranch(), "greeting"))
}

func TestAPricedRunHasACostLimitUnasked(t *testing.T) {
	s := greet()
	s.Planner[0].PromptTokens = 30_000
	w := newWorld(t, greeting, s)
	w.set("GREENLIGHT_PRICE=scripted=1000/0")
	run := w.json(3, "run", "Greet", "--yes")
	require.Equal(t, "the cost limit of $25 is used up", run.GetReason())
	require.Len(t, w.model.Requests(""), 1)
	require.InDelta(t, run.GetUsage().GetCost()+25, w.json(0, "continue", run.GetId()).GetSpec().GetLimits().GetMaxCost(), 1e-6)
	fork := w.json(3, "fork", run.GetId(), "--step", "0", "--auto-approve", "none", "--model", "unpriced")
	require.Zero(t, fork.GetSpec().GetLimits().GetMaxCost())

	for want, args := range map[float64][]string{
		0:  {"--reviewer-model", "unpriced"},
		20: {"--cap", "max-cost=20"},
		25: {"--cap", "max-cost=90", "--reviewer-model", "unpriced", "--no-review"},
	} {
		w.model.Add(greet())
		require.InDelta(t, want, w.json(3, append([]string{"run", "Greet"}, args...)...).GetSpec().GetLimits().GetMaxCost(), 0, args)
	}
}

func TestEachRoleHasItsModelAndItsBill(t *testing.T) {
	w := newWorld(t, greeting, greet())
	prices := w.file("\uFEFF" + `{"big":{"input_cost_per_token":1e-3,"output_cost_per_token":1e-3,"max_input_tokens":32000}}`)
	run := w.json(0, "run", "Greet", "--yes", "--model", "small", "--planner-model", "big", "--reviewer-model", "other",
		"--price-list", prices, "--reasoning-effort", "low")
	var called []string
	for _, request := range w.model.Requests("") {
		called = append(called, request.Model+" "+request.ReasoningEffort)
	}
	require.Equal(t, []string{"big low", "small low", "small low", "other low", "big low"}, called)
	require.EqualValues(t, 32000, run.GetSpec().GetContextWindow())
	require.Regexp(t, `planner .*1 model call .*\$\d.*\n +executor .*2 model calls [^$]*reviewer .*\n +summary `,
		w.cli("show", run.GetId()).stdout)
}

func TestAnOutageParksTheRunAndLosesNothing(t *testing.T) {
	s := greet()
	s.Executor = replies{command("echo hello >> greeting"), {Status: 503, Content: "down"}, {Status: 502, Content: "still down"}, done}
	w := newWorld(t, greeting, s)
	out := w.cli("run", "Greet", "--yes", "--model-retry-time", "0", "--json").exits(0).says("parked for 1s, as", "still down")
	require.Equal(t, "bye\nhello\n", w.repo.Show(out.run().GetBranch(), "greeting"))
}

func TestALongRateLimitFreesTheSlot(t *testing.T) {
	s := greet()
	s.Executor = replies{command("true"), {Status: 429, Content: "later", Header: http.Header{"Retry-After": {"10800"}}}}
	w := newWorld(t, greeting, s).inDocker(testbed.BareImage)
	w.set("GREENLIGHT_SERVER=" + w.serve("--slots", "1"))
	follower := w.start("run", "Greet", "--yes")
	id := follower.await(`(?s)Run (\w+).*parked for 3h`)[1]
	require.Empty(t, w.containers(&pb.Run{Id: id}))
	require.Contains(t, w.trial("--check", "echo the slot is free"), "the slot is free")
}

func TestTheEvaluationTellsAFalseGreen(t *testing.T) {
	w := newWorld(t, nil, doing([]string{"README.md"}, write("README.md", "Nothing of use.\n"))).inDocker("")
	eval := w.command(testbed.Compile(t, "tests/eval"), "-greenlight", program, "-only", "js-docs")
	table := eval.start().wait().exits(0).stdout
	require.Regexp(t, `js-docs +false +true +5 +\d+ +passed\nall +0 of 1 +1 `, table)
}
