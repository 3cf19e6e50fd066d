package agent_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/queue"
)

func TestRequestsOnlyGrowSoThatCachesHit(t *testing.T) {
	f := newFixture(t, echo("one"), modeltest.Use("nosuch"), modeltest.Reply{Content: "Hm."}, echo("two"), done)
	f.finishes()
	requests := f.requests()
	require.Len(t, requests, 5)
	for i, earlier := range requests[:4] {
		require.Equal(t, earlier.Messages, requests[i+1].Messages[:len(earlier.Messages)])
		require.Equal(t, earlier.Tools, requests[i+1].Tools)
	}
}

func TestWithNoToolsTheFirstReplyIsTheAnswer(t *testing.T) {
	for want, reply := range map[string]modeltest.Reply{
		"It greets.": {Content: "It greets."},
		"It gr [cut off at the model's limit on output]": {Content: "It gr", CutOff: true},
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t)
			f.brief.Tools = nil
			f.model.Add(modeltest.Script{Summary: replies{reply}})
			for range 2 { // the second worker finds it in the journal
				answer, err := f.run(t.Context())
				require.NoError(t, err)
				require.Equal(t, want, answer)
			}
			require.Len(t, f.requests(), 1)
		})
	}
}

func TestAfterAKillOnlyTheModelCallInFlightIsRepeated(t *testing.T) {
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	inFlight := echo("two")
	inFlight.Before = func(r *http.Request) {
		kill()
		<-r.Context().Done()
	}
	f := newFixture(t)
	// The scripted model keeps the reply for the next request only once its handler has returned.
	returned := make(chan struct{}, 10)
	f.routes.HandleFunc("/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		f.model.ServeHTTP(w, r)
		returned <- struct{}{}
	})
	f.model.Add(modeltest.Script{Executor: replies{echo("one"), inFlight, done}})
	f.brief.Notice = "The sandbox was rebuilt."
	_, err := f.run(ctx)
	require.ErrorIs(t, err, context.Canceled)
	<-returned
	<-returned

	f.brief.Notice = ""
	f.brief.Task = "A newer worker words the task differently."
	f.finishes()
	requests := f.requests()
	require.Len(t, requests, 4)
	require.Equal(t, requests[1].Messages, requests[2].Messages)
	require.Equal(t, []string{"one", "two"}, f.echoed)
	require.Equal(t, 1, strings.Count(f.told(), "The sandbox was rebuilt."))
}

func TestAfterABrokenToolOnlyTheCallsWithNoResultAreRun(t *testing.T) {
	f := newFixture(t, together(echo("one"), modeltest.Use("flaky"), echo("two")), done)
	broken := errors.New("the sandbox died")
	failure := broken
	f.addTool("flaky", func() (*pb.ToolResult, error) { return agent.Text("mended"), failure })
	_, err := f.run(t.Context())
	require.ErrorIs(t, err, broken)

	failure = nil
	f.finishes()
	require.Len(t, f.requests(), 2, "the reply is not paid for twice")
	require.Equal(t, []string{"one", "two"}, f.echoed)
	require.Equal(t, []string{"one", "mended", "two"}, f.toolResults(), "the model is not told of what was no mistake of its own")
}

func TestASuccessorOfAFinishedConversationEndsWithNoCall(t *testing.T) {
	f := newFixture(t, echo("one"), done)
	f.finishes()
	f.finishes()
	require.Len(t, f.requests(), 2)
	require.Equal(t, []string{"one"}, f.echoed)
}

func TestAWorkerThatWasTakenOverActsOnNoReply(t *testing.T) {
	f := newFixture(t)
	late := echo("too late")
	late.Before = func(r *http.Request) {
		successor, err := journal.Read(r.Context(), f.work.Bus, f.work.Job())
		if err == nil {
			_ = successor.Append(r.Context(), &pb.Entry{Body: &pb.Entry_Claim{Claim: &pb.Claim{}}})
		}
	}
	f.model.Add(modeltest.Script{Executor: replies{late}})
	_, err := f.run(t.Context())
	require.ErrorIs(t, err, journal.ErrFenced)
	require.Empty(t, f.echoed)
}

func TestTheNextJobClosesOpenCallsAndDoesNotRunThem(t *testing.T) {
	f := newFixture(t, together(modeltest.Use("give_up"), echo("left open")), done)
	f.addTool("give_up", func() (*pb.ToolResult, error) { return nil, queue.Stop(pb.Cause_CAUSE_BLOCKED, "blocked") })
	f.stops(pb.Cause_CAUSE_BLOCKED)

	f.nextJob()
	f.finishes()
	require.Empty(t, f.echoed)
	require.Regexp(t, `(?s)paused for a person.*paused for a person.*Your last call did not finish`, f.told())
}

func TestTheModelIsToldOfItsMistakesAndGoesOn(t *testing.T) {
	halfJSON := modeltest.Reply{Calls: []modeltest.Call{{Name: "echo", Raw: `{"text":"half of`}}}
	cases := []struct {
		call modeltest.Reply
		want string
	}{
		{modeltest.Use("nosuch"), `^Error: there is no tool "nosuch"; the tools are echo, print_lines, finish_step, picky, binary$`},
		{modeltest.Use("echo"), `^Error: echo needs the argument "text"$`},
		{modeltest.Use("echo", "text", 7), `^Error: text cannot be a JSON number`},
		{halfJSON, `^Error: .*nothing was done.*write less in one call$`},
		{modeltest.Use("picky"), `^Error: not like that$`},
		{modeltest.Use("binary"), "^a\uFFFDb\uFFFD$"},
	}
	var all modeltest.Reply
	for _, c := range cases {
		all = together(all, c.call)
	}
	f := newFixture(t, all, done)
	f.addTool("picky", func() (*pb.ToolResult, error) { return nil, agent.Mistakef("not like that") })
	f.addTool("binary", func() (*pb.ToolResult, error) { return agent.Text("a\x00b\xff"), nil })
	f.finishes()
	require.Empty(t, f.echoed)
	for i, c := range cases {
		require.Regexp(t, c.want, f.toolResults()[i])
	}
}

func TestNoCallOfAReplyThatWasCutOffIsRun(t *testing.T) {
	for _, api := range []string{model.Chat, model.Responses, model.Messages} {
		t.Run(api, func(t *testing.T) {
			cut := together(echo("looks whole"), done)
			cut.CutOff = true
			f := newFixture(t, cut, echo("whole"), done)
			f.endpoint.API = api
			f.finishes()
			require.Equal(t, []string{"whole"}, f.echoed)
			require.Equal(t, 2, strings.Count(f.told(), "cut off at the limit on output, so none of its calls was run"))
		})
	}
}
