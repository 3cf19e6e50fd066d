package agent_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/modeltest"
)

var build = modeltest.Use("build")

// addBuild offers a tool that answers "built" and defers the rest. It gives the count of its calls.
func (f *fixture) addBuild(remainder agent.Remainder) *int {
	calls := new(int)
	f.addTool("build", func() (*pb.ToolResult, error) {
		*calls++
		f.conversation.Defer(remainder)
		return agent.Text("built"), nil
	})
	return calls
}

// secondRequest is closed when that reaches the model.
func (f *fixture) secondRequest() <-chan struct{} {
	arrived := make(chan struct{})
	var count atomic.Int32
	f.routes.HandleFunc("POST /", func(w http.ResponseWriter, r *http.Request) {
		if count.Add(1) == 2 {
			defer close(arrived)
		}
		f.model.ServeHTTP(w, r)
	})
	return arrived
}

func changedFile(notice string) *pb.ToolResult {
	return &pb.ToolResult{Text: notice, Changes: []*pb.Change{{Path: "file"}}}
}

// steps are the journal's replies and results, in order.
func (f *fixture) steps() (steps []string) {
	for _, entry := range f.work.Journal.Entries() {
		result := entry.GetToolResult()
		switch {
		case entry.GetReply() != nil:
			steps = append(steps, "reply")
		case len(result.GetChanges()) > 0:
			steps = append(steps, result.GetText()+", with changes")
		case result != nil:
			steps = append(steps, result.GetText())
		}
	}
	return steps
}

func TestTheModelIsAskedWhileACallFinishes(t *testing.T) {
	f := newFixture(t, build, echo("next"), done)
	asked := f.secondRequest()
	f.addBuild(func(context.Context) (*pb.ToolResult, error) {
		<-asked
		return changedFile(""), nil
	})
	f.finishes()
	assert.Equal(t, []string{"reply", "built, with changes", "reply", "next", "reply"}, f.steps())
}

func TestALateNoticeIsSaidOnceAndChangesNothingThatWasSent(t *testing.T) {
	f := newFixture(t, build, echo("next"), echo("again"), done)
	f.addBuild(func(context.Context) (*pb.ToolResult, error) { return changedFile("[put back]"), nil })
	f.finishes()
	assert.Equal(t, []string{"built", "next", "again"}, f.toolResults())
	assert.Contains(t, f.requests()[2].Text(), "[put back]")
	assert.NotRegexp(t, `(?s)put back.*put back`, f.told())
}

func TestTheNextCallOfAReplyWaitsForADeferredOne(t *testing.T) {
	f := newFixture(t, together(build, echo("next")), done)
	f.addBuild(func(context.Context) (*pb.ToolResult, error) {
		assert.Empty(t, f.echoed)
		return changedFile("[put back]"), nil
	})
	f.finishes()
	assert.Equal(t, []string{"built\n[put back]", "next"}, f.toolResults())
}

func TestADeferredCallIsKeptWhenALimitStopsTheJob(t *testing.T) {
	f := newFixture(t, build)
	f.spec.Limits.MaxModelCalls = 1
	f.addBuild(func(context.Context) (*pb.ToolResult, error) { return changedFile(""), nil })
	f.stops(pb.Cause_CAUSE_BUDGET)
	assert.Equal(t, []string{"reply", "built, with changes"}, f.steps())
}

func TestACallThatDidNotFinishIsMadeAgain(t *testing.T) {
	f := newFixture(t, build, echo("never run"), done)
	asked := f.secondRequest()
	broken := errors.New("the sandbox stopped")
	outcomes := []error{broken, nil}
	calls := f.addBuild(func(context.Context) (*pb.ToolResult, error) {
		<-asked
		err := outcomes[0]
		outcomes = slices.Delete(outcomes, 0, 1)
		return changedFile(""), err
	})
	_, err := f.run(t.Context())
	require.ErrorIs(t, err, broken)
	require.Equal(t, []string{"reply"}, f.steps())

	f.finishes()
	assert.Equal(t, 2, *calls)
	assert.Empty(t, f.echoed)
	assert.Equal(t, []string{"reply", "built, with changes", "reply"}, f.steps())
}
