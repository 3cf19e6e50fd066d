package agent_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/agent"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/queue"
)

// tell writes a run's first message to the journal, as a gateway does.
func (f *fixture) tell(text string) {
	assert.NoError(f, journal.Tell(f.Context(), f.work.Bus, f.work.Job(), []*pb.UserMessage{{Number: 1, Text: text}}))
}

// tellDuring adds replies, of which the first is written while a message comes.
func (f *fixture) tellDuring(text string, script ...modeltest.Reply) {
	script[0].Before = func(*http.Request) { f.tell(text) }
	f.model.Add(modeltest.Script{Executor: script, Summary: script})
}

func TestAMessageFollowsTheResultsOfAllCallsOnEachAPI(t *testing.T) {
	for _, api := range []string{model.Chat, model.Responses, model.Messages} {
		t.Run(api, func(t *testing.T) {
			f := newFixture(t, together(echo("a"), modeltest.Use("meanwhile"), echo("b")), echo("c"), done)
			f.endpoint.API = api
			f.addTool("meanwhile", func() (*pb.ToolResult, error) {
				f.tell("use tabs")
				return agent.Text("told"), nil
			})
			f.finishes()
			messages := f.requests()[1].Messages
			require.Len(t, messages, 7)
			require.Equal(t, "b", messages[5].Content)
			require.Contains(t, messages[6].Content, "use tabs")
			require.Equal(t, 1, strings.Count(f.told(), "use tabs"))
			require.EqualValues(t, 1, f.work.Journal.MessagesRead())
		})
	}
}

func TestARequestThatIsTriedAgainHasAMessageThatCameMeanwhile(t *testing.T) {
	f := newFixture(t)
	f.endpoint.Patience = time.Minute
	f.tellDuring("use tabs", modeltest.Reply{Status: http.StatusServiceUnavailable}, done)
	f.finishes()
	require.Len(t, f.requests(), 2)
	require.Contains(t, f.told(), "use tabs")
}

func TestASuccessorSaysAMessageOnce(t *testing.T) {
	f := newFixture(t, echo("a"), done)
	died := errors.New("died")
	lives := 0
	f.brief.Ready = func() error {
		if len(f.echoed) == 1 && lives == 0 {
			return died
		}
		return nil
	}
	_, err := f.run(f.Context())
	require.ErrorIs(t, err, died)
	lives++
	f.tell("use tabs")
	f.finishes()
	require.Equal(t, 1, strings.Count(f.told(), "use tabs"))

	// So does the job that carries the conversation on, which has the message in its state.
	f.work.Run().Messages = f.work.Messages()
	f.nextJob()
	f.model.Add(modeltest.Script{Executor: replies{done}})
	f.finishes()
	require.Equal(t, 1, strings.Count(f.told(), "use tabs"))
}

func TestAMessageOutlastsCompaction(t *testing.T) {
	f := newFixture(t)
	f.spec.ContextWindow = 8000
	var script replies
	for i := range 20 {
		script = append(script, printLines(fmt.Sprint("file", i), 200))
	}
	long := strings.Repeat("keep this word. ", 250)
	f.tellDuring(long, append(script, done)...)
	f.finishes()
	require.Greater(t, f.compactions(), 1)
	require.NotContains(t, f.told(), "a line of file0\n")
	require.Equal(t, 1, strings.Count(f.told(), long))
}

func TestAnInheritedMessageOutlastsCompactionAndHidesNoneOfTheForksOwn(t *testing.T) {
	f := newFixture(t)
	f.spec.ContextWindow = 8000
	long := strings.Repeat("keep this word. ", 250)
	inherited, err := f.work.Bus.PutMessage(f.Context(), "run", &pb.Conversation{Entries: []*pb.Entry{
		{Body: &pb.Entry_Prompt{Prompt: &pb.Prompt{Text: f.brief.System, System: true}}},
		{Body: &pb.Entry_Prompt{Prompt: &pb.Prompt{Text: f.brief.Task}}},
		{Body: &pb.Entry_Reply{Reply: &pb.Reply{Text: "I see."}}},
		{Body: &pb.Entry_Prompt{Prompt: &pb.Prompt{Text: long, FromUser: true, MessageNumber: 1, MessageInherited: true}}},
	}})
	require.NoError(t, err)
	f.work.Record.Inherited = inherited
	var script replies
	for i := range 20 {
		script = append(script, printLines(fmt.Sprint("file", i), 200))
	}
	f.tellDuring("use tabs", append(script, done)...)
	f.finishes()
	require.NotContains(t, f.told(), "a line of file0\n")
	require.Equal(t, 1, strings.Count(f.told(), long))
	require.Equal(t, 1, strings.Count(f.told(), "use tabs"))
}

func TestAnAnswerIsWrittenAgainForALateMessageButASummaryIsNot(t *testing.T) {
	for kind, want := range map[pb.RunKind]string{pb.RunKind_RUN_KIND_ASK: "Oui.", pb.RunKind_RUN_KIND_CHANGE: "Yes."} {
		t.Run(kind.String(), func(t *testing.T) {
			f := newFixture(t)
			f.spec.Kind, f.brief.Tools = kind, nil
			f.tellDuring("in French", modeltest.Reply{Content: "Yes."}, modeltest.Reply{Content: "Oui."})
			answer, err := f.run(f.Context())
			require.NoError(t, err)
			require.Equal(t, want, answer)
		})
	}
}

// runAsking is run with the tool ask_user, and gives the stop that the job ends in.
func (f *fixture) runAsking(ctx context.Context) *pb.Stop {
	f.asks = true
	_, err := f.run(ctx)
	return queue.Stopped(ctx, err)
}

func TestAQuestionWaitsForAMessageThatCameFirst(t *testing.T) {
	f := newFixture(t)
	ask := func(question string) modeltest.Reply { return modeltest.Use("ask_user", "question", question) }
	f.tellDuring("use tabs", ask("Tabs?"), ask(" "), ask("How wide?"))
	stop := f.runAsking(f.Context())
	require.Equal(t, "How wide?", stop.GetReason())
	require.Equal(t, "How wide?", stop.GetQuestion())
	require.Contains(t, f.toolResults()[0], "This call did nothing")
	require.Contains(t, f.toolResults()[1], "neither empty")
}

func TestALimitDoesNotHoldUpTheEndForAMessage(t *testing.T) {
	f := newFixture(t)
	f.work.Job().Budget.MaxModelCalls = 1
	f.tellDuring("use tabs", modeltest.Use("ask_user", "question", "Tabs?"))
	require.Equal(t, "Tabs?", f.runAsking(f.Context()).GetQuestion())
	require.Zero(t, f.work.Journal.MessagesRead())
}

func TestTheWordsOfAModelThatOnlyWritesProseAreShown(t *testing.T) {
	f := newFixture(t, modeltest.Reply{Content: "Which greeting?"}, modeltest.Reply{Content: "Well?"}, modeltest.Reply{Content: "I wait."})
	stop := f.runAsking(f.Context())
	require.Equal(t, pb.Cause_CAUSE_STUCK, stop.GetCause())
	require.Equal(t, "Which greeting?\n\nI wait.", stop.GetQuestion())
	require.Contains(t, stop.GetReason(), stop.GetQuestion())
}
