package follow

import (
	"context"
	"os"
	"strings"

	"golang.org/x/term"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
)

// A prompt is the question at a gate. Events go on arriving while it is open.
type prompt struct {
	input ui.Input
	open  bool
	// skippable is set when other gates wait behind this one.
	skippable bool
	// feedback is not nil while the lines that come are feedback.
	feedback []string
}

func (p *prompt) lines() <-chan ui.Line {
	if !p.open {
		return nil
	}
	return p.input.Next()
}

// CanAsk reports whether a person is here to answer.
func CanAsk(a *app.App) bool { return term.IsTerminal(int(os.Stdin.Fd())) && a.Stderr.Terminal }

// offer asks about a gate whose text has been shown.
func (f *follower) offer() {
	MarkSeen(f.App, f.run)
	f.Stderr.Print("")
	if f.run.GetApproval().GetGate() == pb.Gate_GATE_DIFF { // the diff may have pushed these off the screen
		f.Stderr.Prose(ui.Glance(f.run))
	}
	f.Stderr.Print(ui.Faint(report.Spent(f.run.GetUsage())))
	f.ask()
}

func (f *follower) ask() {
	question, more := "Carry out this plan?", ""
	switch f.run.GetApproval().GetGate() {
	case pb.Gate_GATE_PATHS:
		question = "Allow these paths?"
	case pb.Gate_GATE_DIFF:
		question, more = "Deliver this diff?", "whole [d]iff, "
	default:
	}
	if f.prompt.skippable {
		more += "[s]kip, "
	}
	f.prompt.input.Discard()
	f.prompt.open, f.prompt.feedback = true, nil
	f.Stderr.Prompt(ui.Bold(question) + " [a]pprove, [r]evise, re[j]ect, " + more + "[l]ater: ")
}

// answer acts on a typed line, and reports whether the person is leaving the gate unanswered.
func (f *follower) answer(ctx context.Context, line ui.Line) (leave bool, err error) {
	f.prompt.input.Taken()
	id := f.run.GetId()
	approval := f.run.GetApproval().GetId()
	word := strings.ToLower(strings.TrimSpace(line.Text))
	switch {
	case line.EOF:
		f.Stderr.Print("")
		return true, nil
	case f.prompt.feedback != nil && (word != "" || line.More):
		f.prompt.feedback = append(f.prompt.feedback, line.Text)
		return false, nil
	case len(f.prompt.feedback) > 0:
		_, err = f.client.Revise(ctx, &pb.ReviseRequest{RunId: id, ApprovalId: approval, Message: strings.Join(f.prompt.feedback, "\n")})
	case word == "a" || word == "approve" || word == "y" || word == "yes":
		_, err = f.client.Approve(ctx, &pb.ApproveRequest{RunId: id, ApprovalId: approval})
	case word == "j" || word == "reject":
		_, err = f.client.Reject(ctx, &pb.RejectRequest{RunId: id, ApprovalId: approval})
	case word == "r" || word == "revise":
		f.prompt.feedback = []string{}
		f.Stderr.Prose("What should be different? End with an empty line.")
		return false, nil
	case f.prompt.skippable && (word == "s" || word == "skip"):
		f.prompt.open = false
		return false, nil
	case word == "l" || word == "later" || word == "q":
		return true, nil
	default:
		if word == "n" || word == "no" {
			f.Stderr.Prose("Type j to end the run, r to ask for something else, or l to decide later.")
		}
		if (word == "d" || word == "diff") && f.run.GetApproval().GetGate() == pb.Gate_GATE_DIFF {
			err = ShowPatch(ctx, f.client, f.run, f.Stderr)
		}
		f.ask()
		return false, err
	}
	f.prompt.open = false
	if status.Code(err) == codes.FailedPrecondition { // someone was quicker, and the feed will say how
		f.Stderr.Prose(ui.Yellow(status.Convert(err).Message()))
		return false, nil
	}
	if err == nil {
		MarkAnswered(f.App, f.run)
	}
	return false, err
}

func ShowPatch(ctx context.Context, c *client.Client, run *pb.Run, screen *ui.Screen) error {
	var patch strings.Builder
	err := c.Download(ctx, run, pb.Artifact_ARTIFACT_PATCH, run.GetDiff().GetPatch(), &patch)
	screen.Patch(report.Patch(patch.String()))
	return err
}

// A Prompter asks about one gate after another, without following their runs.
type Prompter struct{ follower follower }

// NewPrompter makes one whose questions can be skipped.
func NewPrompter(a *app.App, c *client.Client) *Prompter {
	return &Prompter{follower{App: a, client: c, prompt: prompt{skippable: true}}}
}

// Ask takes the answer to a gate whose text has been shown, and reports whether the person is leaving.
func (p *Prompter) Ask(ctx context.Context, run *pb.Run) (leave bool, err error) {
	f := &p.follower
	f.run = run
	f.offer()
	for f.prompt.open && !leave && err == nil {
		select {
		case line := <-f.prompt.lines():
			leave, err = f.answer(ctx, line)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return leave, err
}
