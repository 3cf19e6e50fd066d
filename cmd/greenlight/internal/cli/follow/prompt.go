package follow

import (
	"context"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
)

// CanAsk reports whether a person is here to answer.
func CanAsk(a *app.App) bool { return term.IsTerminal(int(os.Stdin.Fd())) && a.Stderr.Terminal }

// A Prompter asks a person about one gate at a time, and sends their answer.
// It never waits for a line itself, so a follower goes on showing events while a question is open.
type Prompter struct {
	app    *app.App
	client *client.Client
	input  ui.Input
	// skippable is set when other gates wait behind this one.
	skippable bool

	// run waits at the gate that is asked about. It is nil while no question is open.
	run *pb.Run
	// outdated is set once that gate is known to wait no more.
	outdated bool
	// writing is set while the lines that come are feedback.
	writing  bool
	feedback []string
	// keepPlan is set if that feedback is for the executor.
	keepPlan bool
	// operands are the words that were typed after a choice.
	operands []string
	// leaving is set once the person has chosen to answer no more.
	leaving bool
}

// NewPrompter makes one for a queue of gates, of which any can be skipped.
func NewPrompter(a *app.App, c *client.Client) *Prompter {
	return &Prompter{app: a, client: c, skippable: true}
}

const changedElsewhere = "What you were asked about was answered or changed elsewhere."

// Ask waits for the answer to a gate whose text has been shown, and reports whether the person is leaving.
// If the run goes on meanwhile, it says so and still waits for a line, so that this cannot land on the next gate.
func (p *Prompter) Ask(ctx context.Context, read *pb.GetRunResponse) (leaving bool, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	run := read.GetRun()
	events := make(chan *pb.WatchRunResponse)
	request := &pb.WatchRunRequest{RunId: run.GetId(), After: read.GetWatchAfter()}
	go func() { _ = p.client.Watch(ctx, request, events) }() // without it, the gateway still refuses a stale answer

	p.open(run)
	for p.isOpen() && !p.leaving && err == nil {
		select {
		case line := <-p.lines():
			err = p.take(ctx, line)
		case event := <-events:
			if event.GetRun().GetUpdateTime().AsTime().After(run.GetUpdateTime().AsTime()) {
				p.outdate()
			}
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return p.leaving, err
}

// outdate makes the next line close the question, with no answer.
func (p *Prompter) outdate() {
	if !p.outdated {
		p.outdated = true
		p.app.Stderr.Print("")
		p.app.Stderr.Warn(changedElsewhere + " Press Enter to go on.")
	}
}

// open asks about a gate whose text has been shown.
func (p *Prompter) open(run *pb.Run) {
	p.run, p.outdated = run, false
	MarkSeen(p.app, run)
	p.app.Stderr.Print("")
	if p.gate() == pb.Gate_GATE_DIFF { // the diff may have pushed the verdict off the screen
		p.app.Stderr.Prose(ui.Glance(run))
	}
	p.app.Stderr.Print(ui.Faint(report.Spent(run.GetUsage())))
	p.showQuestion()
}

func (p *Prompter) close()        { p.run = nil }
func (p *Prompter) isOpen() bool  { return p.run != nil }
func (p *Prompter) gate() pb.Gate { return p.run.GetApproval().GetGate() }

// lines delivers the next line for take, or nothing while no question is open.
func (p *Prompter) lines() <-chan ui.Line {
	if !p.isOpen() {
		return nil
	}
	return p.input.Next()
}

func (p *Prompter) showQuestion() {
	if p.modelAsks() {
		p.askForAnswer()
		return
	}
	var labels []string
	for _, choice := range p.choices() {
		labels = append(labels, choice.label)
	}
	p.input.Discard()
	p.writing = false
	p.feedback = nil
	p.keepPlan = false
	p.app.Stderr.Prompt(ui.Bold(question(p.gate())) + " " + strings.Join(labels, ", ") + ": ")
}

func question(gate pb.Gate) string {
	switch gate {
	case pb.Gate_GATE_PATHS:
		return "Allow these paths?"
	case pb.Gate_GATE_DIFF:
		return "Deliver this diff?"
	default:
		return "Carry out this plan?"
	}
}

// take acts on a typed line.
func (p *Prompter) take(ctx context.Context, line ui.Line) error {
	p.input.Taken()
	if line.EOF {
		p.app.Stderr.Print("")
		return p.leave(ctx)
	}
	if p.outdated {
		p.app.Stderr.Warn("No answer was taken.")
		return p.skip(ctx)
	}
	if p.modelAsks() {
		return p.takeAnswer(ctx, line)
	}
	if p.writing {
		return p.takeFeedback(ctx, line)
	}
	word, operands := p.splitOperands(line.Text)
	p.operands = operands
	for _, choice := range p.choices() {
		if slices.Contains(choice.words, word) {
			return choice.act(ctx)
		}
	}
	if word == "n" || word == "no" { // it could mean any of three
		p.app.Stderr.Prose("Type j to end the run, r to ask for something else, or l to decide later.")
	}
	p.showQuestion()
	return nil
}

// passOver takes a line that was not meant for the open question, and asks again.
func (p *Prompter) passOver(why string) {
	p.input.Taken()
	p.app.Stderr.Warn(why)
	p.showQuestion()
}
