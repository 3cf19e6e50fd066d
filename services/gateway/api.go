package gateway

import (
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/plans"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// maxShownPatch is how much of a diff an approval's text holds.
const maxShownPatch = 64 << 10

// GetRun implements RunService.
func (g *Gateway) GetRun(ctx context.Context, request *pb.GetRunRequest) (*pb.GetRunResponse, error) {
	record, sequence, err := g.Bus.Record(ctx, request.GetRunId())
	if err != nil {
		return nil, err
	}
	response := &pb.GetRunResponse{Run: record.GetRun(), WatchAfter: sequence - 1, Caller: callerOf(ctx).Actor}
	return response, g.present(ctx, record.GetRun())
}

// Approve implements RunService.
func (g *Gateway) Approve(ctx context.Context, request *pb.ApproveRequest) (*pb.ApproveResponse, error) {
	if edited := request.GetEditedPlan(); edited != nil {
		record, _, err := g.Bus.Record(ctx, request.GetRunId())
		if err != nil {
			return nil, err
		}
		// As the run stood at the gate, so that a repeated call cleans the plan the same way.
		asked := record.GetRun()
		if asked.GetApproval().GetId() != request.GetApprovalId() && len(asked.GetPlans()) > 0 {
			runs.Plan(asked).Approved = false
		}
		if err := plans.Clean(edited, asked); err != nil {
			return nil, invalid(err)
		}
	}
	run, err := g.answer(ctx, request.GetRunId(), machine.Answer{
		ApprovalID: request.GetApprovalId(),
		Answer:     pb.Answer_ANSWER_APPROVE,
		Edited:     request.GetEditedPlan(),
	})
	return &pb.ApproveResponse{Run: run}, err
}

// Revise implements RunService.
func (g *Gateway) Revise(ctx context.Context, request *pb.ReviseRequest) (*pb.ReviseResponse, error) {
	run, err := g.answer(ctx, request.GetRunId(), machine.Answer{
		ApprovalID: request.GetApprovalId(),
		Answer:     pb.Answer_ANSWER_REVISE,
		Comment:    request.GetMessage(),
	})
	return &pb.ReviseResponse{Run: run}, err
}

// Reject implements RunService.
func (g *Gateway) Reject(ctx context.Context, request *pb.RejectRequest) (*pb.RejectResponse, error) {
	run, err := g.answer(ctx, request.GetRunId(), machine.Answer{
		ApprovalID: request.GetApprovalId(),
		Answer:     pb.Answer_ANSWER_REJECT,
		Comment:    request.GetMessage(),
	})
	return &pb.RejectResponse{Run: run}, err
}

// CancelRun implements RunService.
func (g *Gateway) CancelRun(ctx context.Context, request *pb.CancelRunRequest) (*pb.CancelRunResponse, error) {
	run, err := g.apply(ctx, request.GetRunId(), machine.Cancel{Reason: request.GetMessage()})
	return &pb.CancelRunResponse{Run: run}, err
}

// ContinueRun implements RunService.
func (g *Gateway) ContinueRun(ctx context.Context, request *pb.ContinueRunRequest) (*pb.ContinueRunResponse, error) {
	if err := g.checkQuotasToContinue(ctx, request.GetRunId()); err != nil {
		return nil, err
	}
	run, err := g.apply(ctx, request.GetRunId(), machine.Continue{
		Message: request.GetMessage(),
		Limits:  request.GetLimits(),
		Caps:    g.Caps,
		Seen:    request.GetUpdateTime(),
	})
	return &pb.ContinueRunResponse{Run: run}, err
}

func (g *Gateway) answer(ctx context.Context, id string, answer machine.Answer) (*pb.Run, error) {
	answer.Actor = callerOf(ctx).Actor
	run, err := g.apply(ctx, id, answer)
	if err != nil {
		return nil, err
	}
	return run, g.present(ctx, run)
}

// present fills in the text of the approval that waits, if one does.
func (g *Gateway) present(ctx context.Context, run *pb.Run) error {
	approval := run.GetApproval()
	switch approval.GetGate() {
	case pb.Gate_GATE_PLAN:
		approval.Text = runs.PlanText(run, runs.Plan(run))
	case pb.Gate_GATE_PATHS:
		approval.Text = runs.RequestText(approval.GetRequest())
	case pb.Gate_GATE_DIFF:
		patch, err := g.Bus.Head(ctx, run.GetDiff().GetPatch(), maxShownPatch)
		if err != nil {
			return err
		}
		approval.Text = append(runs.DiffText(run), "")
		shown := prose.Visible(strings.TrimSuffix(string(patch), "\n"))
		approval.Text = append(approval.Text, strings.Split(shown, "\n")...)
		if size := run.GetDiff().GetPatch().GetSize(); size > maxShownPatch {
			notice := fmt.Sprintf("That was the first %d of %d KiB. `greenlight diff %s` or DownloadArtifact gives all.",
				maxShownPatch>>10, size>>10+1, run.GetId())
			approval.Text = append(approval.Text, "", notice)
		}
	case pb.Gate_GATE_UNSPECIFIED:
	}
	return nil
}
