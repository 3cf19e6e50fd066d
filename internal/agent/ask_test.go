package agent_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/queue"
)

func TestEachLimitIsCheckedBeforeACall(t *testing.T) {
	for reason, limits := range map[string]*pb.Limits{
		"the limit of 2 model calls is used up": {MaxModelCalls: 2, MaxTokens: 1e9},
		"the limit of 1500 tokens is used up":   {MaxModelCalls: 99, MaxTokens: 1500},
		"the cost limit of $1.5 is used up":     {MaxModelCalls: 99, MaxTokens: 1e9, MaxCost: 1.5},
	} {
		t.Run(reason, func(t *testing.T) {
			script := replies{echo("one"), echo("two"), done}
			for i := range script {
				script[i].PromptTokens = 1000
			}
			f := newFixture(t, script...)
			f.spec.Prices = map[string]*pb.Price{modeltest.Name: {Input: 1000}}
			f.spec.Limits = limits
			f.work.Job().Budget = limits
			for range 2 { // what a worker spent counts against its successor
				require.Equal(t, reason, f.stops(pb.Cause_CAUSE_BUDGET))
			}
			require.Len(t, f.requests(), 2)
			require.Equal(t, []string{"one", "two"}, f.echoed, "a reply that was paid for is acted on")
			require.InDelta(t, 2, f.work.Journal.Usage().GetCost(), 1e-9)

			f.nextJob()
			f.finishes()
			require.Equal(t, []string{"one", "two"}, f.toolResults())
		})
	}
}

func TestAJobWithNothingLeftMakesNoCall(t *testing.T) {
	f := newFixture(t, done)
	f.work.Job().Budget = &pb.Limits{MaxTokens: 1000}
	require.Equal(t, "the limit of 1000 model calls is used up", f.stops(pb.Cause_CAUSE_BUDGET))
	require.Empty(t, f.requests())
}

func TestACallThatWouldBeWastedIsNotMade(t *testing.T) {
	f := newFixture(t, done)
	dead := errors.New("the sandbox is dead")
	f.brief.Ready = func() error { return dead }
	_, err := f.run(t.Context())
	require.ErrorIs(t, err, dead)
	require.Empty(t, f.requests())
}

func TestLostCallsCountAgainstTheLimits(t *testing.T) {
	lost := modeltest.Reply{Status: http.StatusGatewayTimeout, Header: http.Header{"Retry-After-Ms": {"1"}}}
	f := newFixture(t, lost, lost, done)
	f.endpoint.Patience = time.Hour
	f.spec.Limits.MaxModelCalls = 2
	require.Regexp(t, `2 model calls is used up, with calls that gave no reply: .*504`, f.stops(pb.Cause_CAUSE_BUDGET))
	require.Len(t, f.requests(), 2)
	require.EqualValues(t, 2, f.work.Journal.Usage().GetLostCalls())
	require.Positive(t, f.work.Journal.Usage().GetInputTokens())
}

func TestAnOutageParksTheJob(t *testing.T) {
	f := newFixture(t, echo("one"), modeltest.Reply{Status: http.StatusServiceUnavailable, Content: "down"}, done)
	_, err := f.run(t.Context())
	require.True(t, queue.Parked(err), err)
	f.finishes()
	require.Equal(t, []string{"one"}, f.echoed)
}

func TestAnEndpointThatNeedsAPersonSaysWhy(t *testing.T) {
	noCredit := modeltest.Reply{Status: 429, Content: `{"error":{"code":"insufficient_quota","message":"Out of credit"}}`}
	truncated := echo("from a part of the request")
	truncated.PromptTokens = 4096
	for reason, c := range map[string]struct {
		reply modeltest.Reply
		cause pb.Cause
	}{
		"Out of credit":              {noCredit, pb.Cause_CAUSE_ENDPOINT},
		"raise its context":          {truncated, pb.Cause_CAUSE_ENDPOINT},
		"goes on with another model": {modeltest.Reply{Status: 404, Content: "no such model"}, pb.Cause_CAUSE_SETUP},
	} {
		t.Run(reason, func(t *testing.T) {
			long := strings.Repeat("hello\n", 6000)
			f := newFixture(t, echo(long), c.reply, done)
			require.Contains(t, f.stops(c.cause), reason)
			require.Len(t, f.echoed, 1)
			f.nextJob()
			f.finishes()
		})
	}
}
