package follow

import (
	"context"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// modelAsks reports whether the open question is a model's, and not a gate's.
func (p *Prompter) modelAsks() bool { return p.run.GetQuestion() != "" }

// askForAnswer prompts for the answer to a model's question, which has been shown.
func (p *Prompter) askForAnswer() {
	p.input.Discard()
	p.feedback = nil
	p.app.Stderr.Prompt(ui.Bold("Your answer") + " (or Enter alone, to answer later): ")
}

// takeAnswer sends a line, or all the lines of a paste.
func (p *Prompter) takeAnswer(ctx context.Context, line ui.Line) error {
	p.feedback = append(p.feedback, line.Text)
	if line.More {
		return nil
	}
	answer := strings.TrimSpace(strings.Join(p.feedback, "\n"))
	switch {
	case answer == "" && p.skippable:
		return p.skip(ctx)
	case answer == "":
		return p.leave(ctx)
	}
	_, err := p.client.ContinueRun(ctx, &pb.ContinueRunRequest{RunId: p.run.GetId(), Message: answer, UpdateTime: p.run.GetUpdateTime()})
	if err == nil {
		p.close()
		return nil
	}
	// The run may still wait, as for a limit, or have been answered elsewhere, which its events will say.
	if code := status.Code(err); code == codes.FailedPrecondition || code == codes.InvalidArgument {
		p.app.Stderr.Warn(prose.Line(client.Message(err)))
		p.askForAnswer()
		return nil
	}
	p.close()
	return err
}
