package web

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/journal"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// A feed turns what happens in a run into the events of one page.
type feed struct {
	stream       eventStream
	renderBudget func([]meter) string
	// seen is the cursor of the last line that the browser has, and present that of the run's state when it connected.
	seen, present uint64
	// gate is the one on the screen, if any.
	gate string

	run *pb.Run
	// calls adds up the model calls so far, with those of the job in hand, which the run's own usage lacks.
	calls *pb.Usage
	// since is when the run's own working time last grew, or its work began.
	since time.Time
}

// A stateEvent says that the run has changed. The script decides whether the page may change with it.
type stateEvent struct {
	Cursor uint64 `json:"cursor"`
	Gate   string `json:"gate"`
	// Text is for a person whose page is left as it was.
	Text string `json:"text"`
}

// A lineEvent is one line of the activity log. Its kind is its class.
type lineEvent struct {
	Kind    string `json:"kind"`
	Text    string `json:"text"`
	Attempt uint32 `json:"attempt"`
}

// An outputEvent is the next piece of what a model writes or a command prints.
type outputEvent struct {
	lineEvent
	// Begins is set for the first piece of a reply or a command.
	Begins bool `json:"begins"`
}

func (f *feed) pass(event *pb.WatchRunResponse) {
	cursor := event.GetCursor()
	if output := event.GetOutput(); output != nil {
		f.stream.send("output", outputOf(output, event.GetAttempt()))
		return
	}
	kind, text := f.describe(event)
	if text != "" && cursor > f.seen {
		short := fmt.Sprintf("%.500s", prose.Line(text))
		f.stream.sendAt(cursor, "line", lineEvent{Kind: kind, Text: short, Attempt: event.GetAttempt()})
	}
	switch {
	case event.GetRun() != nil:
		f.enter(event.GetRun())
	case event.GetModelCall() != nil:
		f.calls = journal.Sum(f.calls, event.GetModelCall().GetUsage())
	default:
		return
	}
	if cursor < f.present {
		return
	}
	f.sendBudget()
	if event.GetRun() != nil {
		f.stream.send("state", stateEvent{Cursor: cursor, Gate: gateOf(f.run), Text: prose.Line(f.news())})
	}
}

func (f *feed) beat() {
	f.stream.send("ping", nil)
	if runs.Working(f.run) {
		f.sendBudget()
	}
}

// describe gives an event's line, or no text if it has none.
func (f *feed) describe(event *pb.WatchRunResponse) (kind, text string) {
	run, tool, step := event.GetRun(), event.GetToolUse(), event.GetStep()
	switch {
	case run != nil && run.GetState() != f.run.GetState():
		return "stage", report.StateName(run.GetState())
	case len(run.GetMessages()) > len(f.run.GetMessages()):
		message := run.GetMessages()[len(run.GetMessages())-1]
		return "told", message.GetActor() + ": " + message.GetText()
	case tool.GetFailed():
		return "failed", "failed: " + tool.GetName() + " " + tool.GetSubject()
	case tool != nil:
		return "tool", tool.GetName() + " " + tool.GetSubject()
	case step != nil:
		return "step", fmt.Sprintf("Step %d: %s", step.GetNumber(), step.GetSummary())
	case event.GetNote().GetTransient():
		return "progress", event.GetNote().GetText()
	}
	return "note", event.GetNote().GetText()
}

func (f *feed) enter(run *pb.Run) {
	if !runs.Working(f.run) || !proto.Equal(f.run.GetUsage(), run.GetUsage()) {
		f.since = run.GetUpdateTime().AsTime()
	}
	f.run = run
}

func (f *feed) sendBudget() {
	usage := f.run.GetUsage()
	worked := usage.GetDuration().AsDuration()
	if runs.Working(f.run) {
		worked += max(0, time.Since(f.since))
	}
	if f.calls.GetModelCalls() > usage.GetModelCalls() {
		usage = f.calls
	}
	usage = journal.Sum(usage, nil) // a copy, which is never nil
	usage.Duration = durationpb.New(worked)
	f.stream.send("budget", f.renderBudget(budgetOf(f.run, usage)))
}

func (f *feed) news() string {
	now := "The run is now: " + badgeOf(f.run).Text + "."
	if f.gate == "" {
		return now
	}
	return movedOn(f.run, f.gate) + " " + now
}

// outputOf drops a command's colours, and gives each redrawing of a line a line of its own.
func outputOf(output *pb.Output, attempt uint32) outputEvent {
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(ansi.Strip(output.GetText()))
	line := lineEvent{Kind: runs.Word(output.GetSource(), "OUTPUT_SOURCE_"), Text: prose.Visible(text), Attempt: attempt}
	return outputEvent{lineEvent: line, Begins: output.GetOffset() == 0}
}
