package follow

import (
	"context"
	"io"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A choice is one thing that a person can do at a prompt.
type choice struct {
	// label is shown in the question, and any of the words chooses it.
	label string
	words []string
	act   func(context.Context) error
}

// choices are those of the open question, in the order that it shows them.
func (p *Prompter) choices() []choice {
	choices := []choice{
		{"[a]pprove", []string{"a", "approve", "y", "yes"}, p.approve},
		{"[r]evise", []string{"r", "revise"}, p.beginFeedback},
		{"re[j]ect", []string{"j", "reject"}, p.reject},
	}
	choices = append(choices, p.corrections()...)
	if p.gate() == pb.Gate_GATE_DIFF {
		choices = append(choices, choice{"whole [d]iff", []string{"d", "diff"}, p.showWholeDiff})
	}
	if p.skippable {
		choices = append(choices, choice{"[s]kip", []string{"s", "skip"}, p.skip})
	}
	return append(choices, choice{"[l]ater", []string{"l", "later", "q"}, p.leave})
}

func (p *Prompter) approve(ctx context.Context) error {
	_, err := p.client.Approve(ctx, &pb.ApproveRequest{RunId: p.run.GetId(), ApprovalId: p.run.GetApproval().GetId()})
	return p.answered(err)
}

func (p *Prompter) reject(ctx context.Context) error {
	_, err := p.client.Reject(ctx, &pb.RejectRequest{RunId: p.run.GetId(), ApprovalId: p.run.GetApproval().GetId()})
	return p.answered(err)
}

func (p *Prompter) beginFeedback(context.Context) error {
	p.writing = true
	p.app.Stderr.Prose("What should be different? End with an empty line.")
	return nil
}

// takeFeedback gathers lines up to an empty one, and sends them. An empty line within a paste does not end them.
func (p *Prompter) takeFeedback(ctx context.Context, line ui.Line) error {
	if strings.TrimSpace(line.Text) != "" || line.More {
		p.feedback = append(p.feedback, line.Text)
		return nil
	}
	if len(p.feedback) == 0 {
		p.showQuestion()
		return nil
	}
	_, err := p.client.Revise(ctx, &pb.ReviseRequest{
		RunId:      p.run.GetId(),
		ApprovalId: p.run.GetApproval().GetId(),
		Message:    strings.Join(p.feedback, "\n"),
		KeepPlan:   p.keepPlan,
	})
	if p.keepPlan {
		return p.corrected(err)
	}
	return p.answered(err)
}

func (p *Prompter) showWholeDiff(ctx context.Context) error {
	err := p.app.Stderr.PatchFrom(func(w io.Writer) error { return p.client.DownloadPatch(ctx, p.run, w) })
	p.showQuestion()
	return err
}

func (p *Prompter) skip(context.Context) error {
	p.close()
	return nil
}

func (p *Prompter) leave(context.Context) error {
	p.leaving = true
	return nil
}

// answered closes the question, given how the call with its answer ended.
func (p *Prompter) answered(err error) error {
	defer p.close()
	if status.Code(err) == codes.FailedPrecondition { // someone was quicker, and the run's events will say how
		p.app.Stderr.Warn(client.Message(err))
		return nil
	}
	if err == nil {
		MarkAnswered(p.app, p.run)
	}
	return err
}
