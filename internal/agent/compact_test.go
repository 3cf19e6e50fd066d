package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/modeltest"
)

// longWork is so many turns of about 1,000 tokens each.
func longWork(turns int) replies {
	var work replies
	for i := range turns {
		work = append(work, printLines(fmt.Sprint("file", i), 250))
	}
	return append(work, done)
}

func TestLongWorkFitsASmallWindow(t *testing.T) {
	const window, turns = 16_000, 60
	for name, c := range map[string]struct {
		contextWindow uint32
		refusals      int
	}{
		"the user gave the window":   {window, 0},
		"the server's refusal tells": {0, 1},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, longWork(turns)...)
			f.spec.ContextWindow = c.contextWindow
			f.model.Limit(window)
			f.finishes()
			require.Len(t, f.requests(), turns+1+c.refusals)
			require.Regexp(t, `(?s)Greet\..*Progress so far.*removed calls:.*print_lines file\d+.*a line of file59`, f.told())
			require.Positive(t, f.compactions())
			require.Less(t, f.compactions(), turns/4, "between compactions the start of the requests stays")
		})
	}
}

func TestASuccessorSeesTheConversationAsItWasCompacted(t *testing.T) {
	work := longWork(12)
	work[12] = modeltest.Reply{Status: http.StatusServiceUnavailable}
	f := newFixture(t, append(work, done)...)
	f.spec.ContextWindow = 8000
	_, err := f.run(t.Context())
	require.ErrorContains(t, err, "503")
	require.Positive(t, f.compactions())
	before := f.lastRequest()
	f.finishes()
	require.Equal(t, before.Messages, f.lastRequest().Messages)
}

func TestOneHugeResultIsCutToFit(t *testing.T) {
	f := newFixture(t, printLines("long", 3000), done)
	f.model.Limit(5000)
	f.finishes()
	require.Contains(t, f.told(), "ask for less at a time")
}

func TestWhatTheOpeningQuotesIsCutButNeverTheTask(t *testing.T) {
	long := strings.Repeat("Greet. ", 2000) + "Mind the middle." + strings.Repeat(" Greet.", 2000)
	t.Run("a long quote", func(t *testing.T) {
		f := newFixture(t, done)
		f.brief.Task += "\n\nThe repository says: " + long
		f.model.Limit(5000)
		f.finishes()
		require.Contains(t, f.told(), "bytes left out to fit the context")
	})
	t.Run("a long task", func(t *testing.T) {
		f := newFixture(t, done)
		f.spec.Task = long
		f.brief.Task = long
		f.model.Limit(5000)
		require.Contains(t, f.stops(pb.Cause_CAUSE_ENDPOINT), "without cutting the task")
		require.Contains(t, f.told(), "Mind the middle.")
	})
}

// The scripted model, like Anthropic's, refuses thinking that comes back after another start of the conversation.
func TestACompactionDropsOnlyTheThinkingBeforeIt(t *testing.T) {
	work := longWork(12)[:12]
	work = append(work, echo("short"), done)
	for i := range work {
		work[i].Thinking = fmt.Sprint("thought ", i)
	}
	f := newFixture(t, work...)
	f.endpoint.API = model.Messages
	f.spec.ContextWindow = 12_000
	f.finishes()
	require.Positive(t, f.compactions())
	messages := f.lastRequest().Messages
	require.Equal(t, "thought 12", messages[len(messages)-2].ReasoningContent)
}

// Ollama answers a request that is too long from its newest messages.
func TestOllamasWindowIsNeverPassed(t *testing.T) {
	const window = 8192
	work := longWork(12)
	f := newFixture(t, work...)
	f.routes.HandleFunc("/api/ps", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, `{"models":[{"name":"scripted:latest","context_length":%d}]}`, window)
	})
	f.model.Limit(window)
	f.finishes()
	require.Positive(t, f.compactions())
	require.Len(t, f.requests(), len(work), "none was too long")
}
