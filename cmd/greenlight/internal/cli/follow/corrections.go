package follow

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/editor"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// corrections are the choices by which a person changes what waits, in place of asking for a new plan.
func (p *Prompter) corrections() []choice {
	switch p.gate() {
	case pb.Gate_GATE_PLAN:
		return []choice{{"[e]dit", []string{"e", "edit"}, p.editPlan}}
	case pb.Gate_GATE_DIFF:
		choices := []choice{
			{"[e]dit", []string{"e", "edit"}, p.editWork},
			{"[f]ix in plan", []string{"f", "fix"}, p.beginFix},
		}
		if runs.LastRestorable(p.run) != nil {
			choices = append(choices, choice{"go [b]ack", []string{"b", "back"}, p.goBack})
		}
		return choices
	}
	return nil
}

// splitOperands takes the paths off "e PATH...", and the number off "b NUMBER". Any other line is one word.
func (p *Prompter) splitOperands(line string) (word string, operands []string) {
	fields := strings.Fields(line)
	if len(fields) > 1 && p.gate() == pb.Gate_GATE_DIFF {
		word = strings.ToLower(fields[0])
		switch word {
		case "e", "edit", "b", "back":
			return word, fields[1:]
		}
	}
	return strings.ToLower(strings.TrimSpace(line)), nil
}

func (p *Prompter) editPlan(ctx context.Context) error {
	plan, err := editor.ChangedPlan(ctx, p.run)
	if err != nil {
		return p.askAgain(err)
	}
	_, err = p.client.Approve(ctx, &pb.ApproveRequest{RunId: p.run.GetId(), ApprovalId: p.run.GetApproval().GetId(), EditedPlan: plan.Plan})
	plan.Done(p.app.Stderr, err)
	return p.corrected(err)
}

func (p *Prompter) editWork(ctx context.Context) error {
	patch, err := editor.Work(ctx, p.client, p.run, p.operands)
	if err != nil {
		return p.askAgain(err, "To open other files, type e and their paths.")
	}
	_, err = p.client.PatchRun(ctx, &pb.PatchRunRequest{
		RunId: p.run.GetId(),
		Seen:  &pb.PatchRunRequest_ApprovalId{ApprovalId: p.run.GetApproval().GetId()},
		Patch: patch.Text,
	})
	patch.Done(p.app.Stderr, err)
	return p.corrected(err)
}

func (p *Prompter) beginFix(context.Context) error {
	p.writing = true
	p.keepPlan = true
	p.app.Stderr.Prose("What should the model fix? It keeps to the approved paths. End with an empty line.")
	return nil
}

// goBack restores the revision that was named, or else the last that differs.
func (p *Prompter) goBack(ctx context.Context) error {
	number := uint64(runs.LastRestorable(p.run).GetNumber())
	if len(p.operands) > 0 {
		given, err := strconv.ParseUint(strings.Join(p.operands, " "), 10, 32)
		if err != nil || given == 0 {
			return p.askAgain(fmt.Errorf("type b for revision %d, or b and the number of another", number))
		}
		number = given
	}
	_, err := p.client.RestoreRevision(ctx, &pb.RestoreRevisionRequest{
		RunId:    p.run.GetId(),
		Seen:     &pb.RestoreRevisionRequest_ApprovalId{ApprovalId: p.run.GetApproval().GetId()},
		Revision: uint32(number),
	})
	return p.corrected(err)
}

// corrected is answered for a correction. One that is refused leaves the gate open, unless the run's events say otherwise.
func (p *Prompter) corrected(err error) error {
	switch status.Code(err) {
	case codes.InvalidArgument, codes.FailedPrecondition, codes.PermissionDenied, codes.ResourceExhausted:
		return p.askAgain(err)
	}
	return p.answered(err)
}

// askAgain says why a choice came to nothing.
func (p *Prompter) askAgain(err error, advice ...string) error {
	for line := range strings.Lines(client.Message(err)) {
		p.app.Stderr.Warn(prose.Line(line))
	}
	p.app.Stderr.Print(advice...)
	p.showQuestion()
	return nil
}
