package tests

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
)

// behind puts the world's model behind a server that answers some paths by itself, and returns its URL.
func (w *world) behind(bodies map[string]string) string {
	front := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		body, own := bodies[r.URL.Path]
		if own {
			_, _ = io.WriteString(out, body)
		} else {
			w.model.ServeHTTP(out, r)
		}
	}))
	w.Cleanup(front.Close)
	w.set("OPENAI_BASE_URL=" + front.URL)
	return front.URL
}

// onAnthropic leaves only Anthropic's variables set.
func (w *world) onAnthropic() *world {
	w.set("ANTHROPIC_BASE_URL="+w.behind(nil), "ANTHROPIC_API_KEY=the-anthropic-key", "OPENAI_BASE_URL=")
	return w
}

func thinking(reply modeltest.Reply, thought string) modeltest.Reply {
	reply.Thinking = thought
	return reply
}

func TestARunOnEachAPINeverActsOnACallThatWasCutOff(t *testing.T) {
	t.Parallel()
	for _, api := range []string{"chat", "responses", "messages"} {
		t.Run(api, func(t *testing.T) {
			half := write("other", "half a fi")
			half.CutOff = true
			long := strings.Repeat("Let me think. ", 2000)
			w := newWorld(t, greeting, doing([]string{"greeting", "other"}, half, thinking(write("greeting", "hello\n"), long)))
			if api == "messages" {
				w.onAnthropic()
			} else {
				w.set("GREENLIGHT_MODEL_API="+api, "ANTHROPIC_API_KEY=not-for-this-endpoint")
			}
			run := w.json(0, "run", "Greet", "--yes")
			require.Equal(t, []string{"greeting"}, w.changed(run))
			require.Equal(t, modeltest.Name, run.GetSpec().GetModel())
			require.Contains(t, w.told("executor"), "cut off at the limit on output, so none of its calls was run")

			last := w.model.Requests("executor")[2]
			require.True(t, last.Stream)
			require.Equal(t, long, last.Messages[len(last.Messages)-2].ReasoningContent)
			require.Equal(t, map[string]string{"messages": "the-anthropic-key"}[api], last.Key)
		})
	}
}

func TestCostShowsWhatTheCacheReadAndWrote(t *testing.T) {
	w := newWorld(t, greeting, greet()).onAnthropic()
	w.set("GREENLIGHT_PRICE=scripted=0/0/1000/3000")
	run := w.json(0, "run", "Greet", "--yes")
	read, written := run.GetUsage().GetCachedInputTokens(), run.GetUsage().GetCacheWriteInputTokens()
	require.True(t, read > 0 && written > 0, run.GetUsage())
	require.InDelta(t, float64(read)*0.001+float64(written)*0.003, run.GetUsage().GetCost(), 1e-9)
	w.cli("show", run.GetId()).exits(0).says("% of input cached", "% written to the cache")
}

func TestAForkGoesOnWithAnotherProvider(t *testing.T) {
	twoSteps := script{
		Planner: replies{plan("Both.", step("Greet", "greeting"), step("Other", "other"))},
		Executor: replies{
			thinking(write("greeting", "hello\n"), "Hm."), done, {Status: 404, Content: "no such model"}, write("other", "too\n"), done,
		},
		Summary: replies{{Content: "Done."}},
	}
	w := newWorld(t, greeting, twoSteps)
	parent := w.cli("run", "Greet", "--yes", "--json").exits(3).says("check --model", "--model NAME` goes on with another model").run()
	fork := w.onAnthropic().json(0, "fork", parent.GetId(), "--step", "1", "--model", "claude", "--yes")
	require.Equal(t, []string{"greeting", "other"}, w.changed(fork))
	require.Equal(t, "claude the-anthropic-key", w.model.Requests("executor")[3].Model+" "+w.model.Requests("executor")[3].Key)
}

func TestWithNoModelNamedTheEndpointIsAsked(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.behind(map[string]string{"/models": `{"data":[{"id":"gpt-5","shutdown_date":"2026-12-11"},{"id":"small"},{"id":"large"}]}`})
	w.cli("run", "Greet", "--setup", "touch "+w.home+"/started").exits(2).says("--model", "the endpoint serves large, small")
	require.NoFileExists(t, w.home+"/started")
	require.Equal(t, "large", w.with("GREENLIGHT_ALLOW_MODEL=l*").json(3, "run", "Greet").GetSpec().GetModel())

	w.behind(map[string]string{"/models": `<html>Welcome</html>`})
	w.cli("run", "Greet").exits(2).says("no model is named with --model", "OPENAI_BASE_URL")
}

func TestDoctorWarnsOfAShutdown(t *testing.T) {
	probe := use("read_file", "path", "README.md")
	w := newWorld(t, nil, script{Summary: replies{probe, probe}})
	w.behind(map[string]string{"/models": `{"data":[{"id":"old","shutdown_date":"2020-01-01"},{"id":"new","shutdown_date":"2999-01-01"}]}`})
	w.cli("doctor").exits(0).says("new answers at", "! model", "new shuts down on 2999-01-01")
	w.cli("doctor", "--model", "old").exits(2).says("old was shut down on 2020-01-01")
}

func TestLostCallsAreShownAndTheRunCanGoOn(t *testing.T) {
	cut := modeltest.Reply{Status: http.StatusGatewayTimeout, Header: http.Header{"Retry-After-Ms": {"1"}}}
	w := newWorld(t, greeting, script{Planner: append(replies{cut, cut}, greet().Planner...)})
	run := w.cli("run", "Greet", "--max-model-calls", "2", "--json").exits(3).says("2 model calls is used up", "504", "(2 lost)").run()
	require.Equal(t, pb.Cause_CAUSE_BUDGET, run.GetCause())
	require.Positive(t, run.GetUsage().GetInputTokens())
	require.Equal(t, pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL, w.json(3, "continue", run.GetId()).GetState())
}

func TestAKeyFileIsReadAgainAndABadKeyLosesNoWork(t *testing.T) {
	w := newWorld(t, greeting, script{})
	file := w.file("the-first-key\n")
	reading := use("read_file", "path", "greeting")
	reading.Before = func(*http.Request) { _ = os.WriteFile(file, []byte("the-second-key\n"), 0o600) }
	w.model.Add(script{Planner: append(replies{reading, {Status: 401}}, greet().Planner...)})
	w.set("GREENLIGHT_MODEL_KEY_FILE=" + file)
	run := w.cli("run", "Greet", "--json").exits(3).says("check --model-key-file").run()
	require.Equal(t, "the-second-key", w.model.Requests("planner")[1].Key)
	require.Len(t, w.json(3, "continue", run.GetId()).GetPlans(), 1)
	require.Len(t, w.model.Requests("planner"), 3, "what it had read is kept")
}

func TestARunThatIsCreatedWithNoWorkerGetsItsModelLater(t *testing.T) {
	w := newWorld(t, greeting, greet())
	w.set("GREENLIGHT_NATS="+startNATS(t), "GREENLIGHT_PRICE=scripted=1/1")
	w.useServer("gateway")
	early := w.json(0, "run", "Greet", "--detach")
	require.Empty(t, early.GetSpec().GetModel())
	unpriced := w.json(0, "run", "Greet", "--detach", "--max-cost", "1", "--planner-model", "other")

	for _, service := range []string{"planner", "executor", "verifier"} {
		w.start("serve", service)
	}
	spec := w.cli("watch", early.GetId(), "--json").exits(3).says("chose the model scripted").run().GetSpec()
	require.Equal(t, "scripted 25", fmt.Sprint(spec.GetModel(), " ", spec.GetLimits().GetMaxCost()))
	w.cli("watch", unpriced.GetId()).exits(2).says("a cost limit needs the price of other")
}

func TestAGitTokenFileIsReadAgain(t *testing.T) {
	w := newWorld(t, greeting, greet())
	url, file := private(w.repo, new(atomic.Bool)), w.file("an-expired-token")
	w.useServer("--git-token", strings.TrimSuffix(url, "/.git")+"="+file)
	w.cli("run", "Greet", "--repo", url).exits(2).says("--git-token")
	require.NoError(t, os.WriteFile(file, []byte(gitToken), 0o600))
	w.cli("run", "Greet", "--repo", url, "--push", "--yes").exits(0).says("pushed to " + url)
}
