package follow

import (
	"bufio"
	"crypto/rand"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/modeltest"
	"github.com/greenlight/greenlight/internal/runs"
)

// A fixture is a run at its plan gate, on services in this process, and a prompter that has asked about it.
type fixture struct {
	t        *testing.T
	prompter *Prompter
	client   *client.Client
	run      *pb.Run
	// screen is the file that takes standard error.
	screen string
}

func newFixture(t *testing.T) *fixture {
	plan := modeltest.Plan("Look it up.", modeltest.Step("Think"))
	model := modeltest.New(modeltest.Script{Planner: []modeltest.Reply{plan, plan}})
	endpoint := httptest.NewServer(model)
	t.Cleanup(endpoint.Close)
	t.Setenv("OPENAI_BASE_URL", endpoint.URL)
	t.Setenv("ANTHROPIC_API_KEY", "")
	t.Setenv("HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())

	screen, err := os.CreateTemp(t.TempDir(), "screen")
	require.NoError(t, err)
	t.Cleanup(func() { screen.Close() })
	f := &fixture{t: t, screen: screen.Name()}
	a := app.New()
	a.Stderr = ui.NewScreen(screen)
	a.DataDir = t.TempDir()
	a.Sandbox = "local"
	a.HostFlags(pflag.NewFlagSet("defaults", pflag.PanicOnError), true)

	f.client, err = a.Connect(t.Context(), app.WithWorkers)
	require.NoError(t, err)
	t.Cleanup(f.client.Close)
	spec := &pb.RunSpec{Task: "Why?", Kind: pb.RunKind_RUN_KIND_ASK}
	created, err := f.client.CreateRun(t.Context(), &pb.CreateRunRequest{Spec: spec, IdempotencyKey: rand.Text()})
	require.NoError(t, err)
	f.run, err = Events(t.Context(), a, f.client, created.GetRun(), Options{})
	require.NoError(t, err)
	require.Equal(t, pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL, f.run.GetState())

	f.prompter = NewPrompter(a, f.client)
	f.prompter.open(f.run)
	return f
}

func (f *fixture) enter(lines ...string) {
	for _, line := range lines {
		require.NoError(f.t, f.prompter.take(f.t.Context(), ui.Line{Text: line}))
	}
}

func (f *fixture) shown() string {
	text, err := os.ReadFile(f.screen)
	require.NoError(f.t, err)
	return string(text)
}

// decisions are the answers that the gateway has recorded, each with its message.
func (f *fixture) decisions() (answers []string) {
	run, err := f.client.Find(f.t.Context(), f.run.GetId())
	require.NoError(f.t, err)
	for _, decision := range run.GetDecisions() {
		answers = append(answers, runs.Word(decision.GetAnswer(), "ANSWER_")+":"+decision.GetMessage())
	}
	return answers
}

func TestOnlyAClearAnswerPassesAGate(t *testing.T) {
	f := newFixture(t)
	f.enter("", "approve please", "d", "no", "r", "")
	require.Empty(t, f.decisions())
	require.Equal(t, 6, strings.Count(f.shown(), "Carry out this plan? [a]pprove, [r]evise, re[j]ect, [e]dit, [s]kip, [l]ater: "))
	require.Contains(t, f.shown(), "Type j to end the run")

	f.enter(" Yes ")
	require.Equal(t, []string{"approve:"}, f.decisions())
	require.False(t, f.prompter.isOpen())
}

func TestFeedbackEndsAtAnEmptyLineThatWasNotPasted(t *testing.T) {
	f := newFixture(t)
	f.enter("r", "a")
	require.NoError(t, f.prompter.take(t.Context(), ui.Line{More: true}))
	f.enter("  and brief", "")
	require.Equal(t, []string{"revise:a\n\n  and brief"}, f.decisions())
}

func TestSkippingAndLeavingAnswerNothing(t *testing.T) {
	f := newFixture(t)
	f.enter("s")
	require.False(t, f.prompter.isOpen())
	require.False(t, f.prompter.leaving)

	for _, line := range []ui.Line{{Text: "l"}, {Text: "a", EOF: true}} {
		f.prompter.leaving = false
		f.prompter.open(f.run)
		require.NoError(t, f.prompter.take(t.Context(), line))
		require.True(t, f.prompter.leaving)
	}
	require.Empty(t, f.decisions())
}

func TestAnAnswerThatComesSecondIsNotTaken(t *testing.T) {
	f := newFixture(t)
	_, err := f.client.Reject(t.Context(), &pb.RejectRequest{RunId: f.run.GetId(), ApprovalId: f.run.GetApproval().GetId()})
	require.NoError(t, err)
	f.enter("a")
	require.Contains(t, f.shown(), "was already answered with reject")
	require.Equal(t, []string{"reject:"}, f.decisions())
}

func TestAKeyForAGateThatWasReplacedDoesNotAnswerTheNewOne(t *testing.T) {
	t.Run("at once, as after going back", func(t *testing.T) { testReplacedGate(t, false) })
	t.Run("with work between, as after a patch or a refresh", func(t *testing.T) { testReplacedGate(t, true) })
}

func testReplacedGate(t *testing.T, worksBetween bool) {
	f := newFixture(t)
	a := f.prompter.app
	following := &follower{app: a, client: f.client, feed: ui.Feed{Screen: a.Stderr}, prompter: *f.prompter, run: f.run}
	revised, err := f.client.Revise(t.Context(), &pb.ReviseRequest{
		RunId:      f.run.GetId(),
		ApprovalId: f.run.GetApproval().GetId(),
		Message:    "Shorter",
	})
	require.NoError(t, err)
	next, err := Events(t.Context(), a, f.client, revised.GetRun(), Options{})
	require.NoError(t, err)

	if worksBetween {
		following.show(t.Context(), &pb.WatchRunResponse{Event: &pb.WatchRunResponse_Run{Run: revised.GetRun()}})
	}
	following.show(t.Context(), &pb.WatchRunResponse{Event: &pb.WatchRunResponse_Run{Run: next}})
	following.ask(next)
	require.NoError(t, following.answer(t.Context(), ui.Line{Text: "a"}))
	require.Equal(t, []string{"revise:Shorter"}, f.decisions())
	require.Regexp(t, `(?s)changed elsewhere.*not what you were asked about.*That answers nothing`, f.shown())

	require.NoError(t, following.answer(t.Context(), ui.Line{Text: "a"}))
	require.Equal(t, []string{"revise:Shorter", "approve:"}, f.decisions())
}

func TestAQueueOfGatesSaysThatTheOpenOneHasGone(t *testing.T) {
	f := newFixture(t)
	keys, keyboard, err := os.Pipe()
	require.NoError(t, err)
	screen, stderr, err := os.Pipe()
	require.NoError(t, err)
	stdin := os.Stdin
	os.Stdin, f.prompter.app.Stderr = keys, ui.NewScreen(stderr)
	defer func() { os.Stdin = stdin }()
	read, err := f.client.GetRun(t.Context(), &pb.GetRunRequest{RunId: f.run.GetId()})
	require.NoError(t, err)
	asked := make(chan error)
	go func() {
		_, err := f.prompter.Ask(t.Context(), read)
		asked <- err
	}()

	_, err = f.client.Revise(t.Context(), &pb.ReviseRequest{RunId: f.run.GetId(), ApprovalId: f.run.GetApproval().GetId(), Message: "No"})
	require.NoError(t, err)
	lines := bufio.NewScanner(screen)
	for !strings.Contains(lines.Text(), changedElsewhere) {
		require.True(t, lines.Scan())
	}
	_, err = keyboard.WriteString("a\n")
	require.NoError(t, err)
	require.NoError(t, <-asked)
	require.Equal(t, []string{"revise:No"}, f.decisions())
}
