package tests

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/testbed"
)

func TestALimitStopsTheRunWithItsWorkKept(t *testing.T) {
	for reason, args := range map[string][]string{
		"the limit of 2 model calls": {"--max-model-calls", "2"},
		"the limit of 1500 tokens":   {"--max-tokens", "1500"},
		"the cost limit of $1.5":     {"--max-cost", "1.5"},
	} {
		t.Run(args[0], func(t *testing.T) {
			w := newWorld(t, greeting, greet())
			w.set("GREENLIGHT_PRICE=scripted=1000/1000")
			run := w.json(3, append([]string{"run", "Greet", "--yes"}, args...)...)
			require.Equal(t, pb.Cause_CAUSE_BUDGET, run.GetCause())
			require.Contains(t, run.GetReason(), reason)
			require.Len(t, w.model.Requests(""), 2, "the planner's call counts against the executor")
			require.Len(t, run.GetDiff().GetFiles(), 1)

			run = w.json(0, "continue", run.GetId(), "--max-model-calls", "9", "--max-tokens", "90000", "--max-cost", "90")
			require.EqualValues(t, 5, run.GetUsage().GetModelCalls())
			require.InDelta(t, float64(run.GetUsage().GetInputTokens()+run.GetUsage().GetOutputTokens())/1000, run.GetUsage().GetCost(), 1e-6)
		})
	}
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
	require.Zero(t, w.json(3, "fork", run.GetId(), "--step", "0", "--auto-approve", "none", "--model", "unpriced").GetSpec().GetLimits().GetMaxCost())

	for want, args := range map[float64][]string{0: {"--reviewer-model", "unpriced"}, 20: {"--cap", "max-cost=20"}, 25: {"--cap", "max-cost=90", "--reviewer-model", "unpriced", "--no-review"}} {
		w.model.Add(greet())
		require.InDelta(t, want, w.json(3, append([]string{"run", "Greet"}, args...)...).GetSpec().GetLimits().GetMaxCost(), 0, args)
	}
}

func TestTheTimeLimitEndsACallInFlight(t *testing.T) {
	s, _ := halfway()
	w := newWorld(t, greeting, s)
	run := w.json(3, "run", "Greet", "--yes", "--max-time", "20s")
	require.Equal(t, "the time limit of 20s is used up", run.GetReason())
	require.Equal(t, "bye\nhello\n", w.repo.Show(w.json(0, "continue", run.GetId(), "--max-time", "1h").GetBranch(), "greeting"))
}

func TestEachRoleHasItsModelAndItsBill(t *testing.T) {
	w := newWorld(t, greeting, greet())
	prices := w.file("\uFEFF" + `{"big":{"input_cost_per_token":1e-3,"output_cost_per_token":1e-3,"max_input_tokens":32000}}`)
	run := w.json(0, "run", "Greet", "--yes", "--model", "small", "--planner-model", "big", "--reviewer-model", "other", "--price-list", prices, "--reasoning-effort", "low")
	var called []string
	for _, request := range w.model.Requests("") {
		called = append(called, request.Model+" "+request.ReasoningEffort)
	}
	require.Equal(t, []string{"big low", "small low", "small low", "other low", "big low"}, called)
	require.EqualValues(t, 32000, run.GetSpec().GetContextWindow())
	require.Regexp(t, `planner .*1 model call .*\$\d.*\n +executor .*2 model calls [^$]*reviewer .*\n +summary `, w.cli("show", run.GetId()).stdout)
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

func TestAnEndpointThatNeedsAPersonSaysWhy(t *testing.T) {
	truncated := done
	truncated.PromptTokens = 4096
	for reason, reply := range map[string]modeltest.Reply{
		"Out of credit":     {Status: 429, Content: `{"error":{"code":"insufficient_quota","message":"Out of credit"}}`},
		"raise its context": truncated,
	} {
		t.Run(reason, func(t *testing.T) {
			w := newWorld(t, greeting, doing([]string{"greeting"}, write("greeting", strings.Repeat("hello\n", 6000)), reply))
			run := w.json(3, "run", "Greet", "--auto-approve", "all")
			require.Equal(t, pb.Cause_CAUSE_ENDPOINT, run.GetCause())
			require.Contains(t, run.GetReason(), reason)
			w.json(0, "continue", run.GetId())
		})
	}
}

func TestACallThatWasCutOffIsNeverRun(t *testing.T) {
	cut := modeltest.Reply{Calls: []modeltest.Call{{Name: "write_file", Raw: `{"path":"other","content":"half of`}}}
	w := newWorld(t, greeting, doing([]string{"**"}, cut, write("greeting", "hello\n")))
	require.Equal(t, []string{"greeting"}, w.changed(w.json(0, "run", "Greet", "--yes")))
	require.Contains(t, w.told("executor"), "write less in one call")
}

func TestTheEvaluationTellsAFalseGreen(t *testing.T) {
	w := newWorld(t, nil, doing([]string{"README.md"}, write("README.md", "Nothing of use.\n"))).inDocker("")
	eval := filepath.Join(t.TempDir(), "eval")
	out, err := exec.CommandContext(t.Context(), "go", "build", "-o", eval, "./eval").CombinedOutput()
	require.NoError(t, err, "%s", out)
	require.Regexp(t, `js-docs +false +true +5 +\d+ +passed\nall +0 of 1 +1 `, w.command(eval, "-greenlight", program, "-only", "js-docs").start().wait().exits(0).stdout)
}
