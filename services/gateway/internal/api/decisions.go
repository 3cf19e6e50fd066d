package api

import (
	"context"
	"errors"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/plans"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Decisions handles the calls by which a person steers a run. Each is one input to the life cycle.
type Decisions struct {
	Runs   RunChanger
	Quotas interface {
		CheckContinue(context.Context, *pb.Record) error
	}
	Presenter Presenter
	// Caps are the most that a run's limits may be raised to.
	Caps *pb.Limits
	// NoSelfApproval keeps everyone from approving a diff that holds their own patch.
	NoSelfApproval bool
}

// Approve implements RunService.
func (d Decisions) Approve(ctx context.Context, request *pb.ApproveRequest) (*pb.ApproveResponse, error) {
	if request.GetEditedPlan() != nil {
		if err := d.cleanEditedPlan(ctx, request); err != nil {
			return nil, err
		}
	}
	run, err := d.answer(ctx, request.GetRunId(), machine.Answer{
		ApprovalID: request.GetApprovalId(),
		Answer:     pb.Answer_ANSWER_APPROVE,
		Comment:    request.GetMessage(),
		Edited:     request.GetEditedPlan(),
	})
	return &pb.ApproveResponse{Run: run}, err
}

// cleanEditedPlan goes by the run as it stood at the gate, so that a repeated call cleans the plan the same way.
func (d Decisions) cleanEditedPlan(ctx context.Context, request *pb.ApproveRequest) error {
	record, _, err := d.Runs.Load(ctx, request.GetRunId())
	if err != nil {
		return err
	}
	run := record.GetRun()
	pastTheGate := run.GetApproval().GetId() != request.GetApprovalId()
	if plan := runs.Plan(run); pastTheGate && plan != nil {
		plan.Approved = false
	}
	if err := plans.Clean(request.GetEditedPlan(), run); err != nil {
		return refusal.Invalid(err)
	}
	return nil
}

// Revise implements RunService.
func (d Decisions) Revise(ctx context.Context, request *pb.ReviseRequest) (*pb.ReviseResponse, error) {
	run, err := d.answer(ctx, request.GetRunId(), machine.Answer{
		ApprovalID: request.GetApprovalId(),
		Answer:     pb.Answer_ANSWER_REVISE,
		KeepPlan:   request.GetKeepPlan(),
		Comment:    request.GetMessage(),
	})
	return &pb.ReviseResponse{Run: run}, err
}

// Reject implements RunService.
func (d Decisions) Reject(ctx context.Context, request *pb.RejectRequest) (*pb.RejectResponse, error) {
	run, err := d.answer(ctx, request.GetRunId(), machine.Answer{
		ApprovalID: request.GetApprovalId(),
		Answer:     pb.Answer_ANSWER_REJECT,
		Comment:    request.GetMessage(),
	})
	return &pb.RejectResponse{Run: run}, err
}

func (d Decisions) answer(ctx context.Context, id string, answer machine.Answer) (*pb.Run, error) {
	caller := access.CallerOf(ctx)
	answer.Actor, answer.Person = caller.Actor, caller.Person()
	if d.NoSelfApproval && answer.Answer == pb.Answer_ANSWER_APPROVE {
		answer.Barred = caller.Name
	}
	run, err := d.Runs.Apply(ctx, id, onBehalf(ctx, answer))
	if errors.Is(err, machine.ErrOwnPatch) {
		return nil, refusal.New(pb.ErrorReason_ERROR_REASON_OWN_RUN, "%v", err)
	}
	if err != nil {
		return nil, err
	}
	return run, d.Presenter.Present(ctx, run)
}

// CancelRun implements RunService.
func (d Decisions) CancelRun(ctx context.Context, request *pb.CancelRunRequest) (*pb.CancelRunResponse, error) {
	run, err := d.Runs.Apply(ctx, request.GetRunId(), machine.Cancel{Reason: request.GetMessage()})
	return &pb.CancelRunResponse{Run: run}, err
}

// ContinueRun implements RunService.
func (d Decisions) ContinueRun(ctx context.Context, request *pb.ContinueRunRequest) (*pb.ContinueRunResponse, error) {
	record, _, err := d.Runs.Load(ctx, request.GetRunId())
	if err != nil {
		return nil, err
	}
	if err := d.Quotas.CheckContinue(ctx, record); err != nil {
		return nil, err
	}
	var in machine.Input = machine.Continue{
		Message: request.GetMessage(),
		Actor:   access.CallerOf(ctx).Actor,
		Limits:  request.GetLimits(),
		Caps:    d.Caps,
		Seen:    request.GetUpdateTime(),
	}
	if request.GetMessage() != "" {
		in = onBehalf(ctx, in)
	}
	run, err := d.Runs.Apply(ctx, request.GetRunId(), in)
	return &pb.ContinueRunResponse{Run: run}, err
}

// onBehalf wraps an input that steers the work, so that a caller who may not approve gets nothing approved through it.
func onBehalf(ctx context.Context, in machine.Input) machine.Input {
	if access.CallerOf(ctx).Has(pb.Role_ROLE_APPROVER) {
		return in
	}
	return machine.FromSubmitter{Input: in}
}
