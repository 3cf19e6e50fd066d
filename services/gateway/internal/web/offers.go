package web

import (
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
)

// offers are the actions that both a run's state and a person's roles allow. The API still has the last word.
type offers struct {
	Approve, EditPlan, Revise, KeepPlan, Reject, Restore bool
	Tell, Continue, Cancel, Refresh, FollowUp            bool
	// OwnWork is set for an approver who may not approve this, as it is their run or holds their patch.
	OwnWork bool
}

func (p person) offers(run *pb.Run) offers {
	gate := run.GetApproval().GetGate()
	atGate := run.GetApproval() != nil
	stopped := run.GetState() == pb.RunState_RUN_STATE_NEEDS_ATTENTION
	delivered := runs.Final(run) && run.GetDelivery() != nil
	o := offers{
		Approve:  atGate && p.may(pb.RunService_Approve_FullMethodName, run) && !p.isBarredByPatch(run),
		Revise:   atGate && p.may(pb.RunService_Revise_FullMethodName, run),
		Reject:   atGate && p.may(pb.RunService_Reject_FullMethodName, run),
		Restore:  runs.Waiting(run) && p.may(pb.RunService_RestoreRevision_FullMethodName, run),
		Tell:     runs.TakesMessages(run) && p.may(pb.RunService_TellRun_FullMethodName, run),
		Continue: stopped && p.may(pb.RunService_ContinueRun_FullMethodName, run),
		Cancel:   !runs.Final(run) && p.may(pb.RunService_CancelRun_FullMethodName, run),
		FollowUp: delivered && p.may(pb.RunService_FollowUpRun_FullMethodName, run) && p.GetTenant() == run.GetTenant(),
	}
	o.EditPlan = o.Approve && gate == pb.Gate_GATE_PLAN
	o.KeepPlan = gate == pb.Gate_GATE_DIFF && runs.InForce(runs.Plan(run))
	o.OwnWork = o.Reject && !o.Approve
	// Refreshing delivered work starts a follow-up.
	o.Refresh = canDrift(run) && p.may(pb.RunService_RefreshRun_FullMethodName, run) && (!delivered || o.FollowUp)
	return o
}

func (p person) isBarredByPatch(run *pb.Run) bool {
	isTheirs := func(author *pb.PatchAuthor) bool { return strings.EqualFold(author.GetName(), p.GetName()) }
	atDiff := run.GetApproval().GetGate() == pb.Gate_GATE_DIFF
	return p.GetNoSelfApproval() && atDiff && slices.ContainsFunc(run.GetPatchAuthors(), isTheirs)
}

// canDrift reports whether a run has work at rest, on a base that the gateway can fetch again.
func canDrift(run *pb.Run) bool {
	if !source.IsHosted(run.GetSource().GetOrigin()) || run.GetSpec().GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		return false
	}
	if run.GetDelivery() != nil {
		return runs.Final(run)
	}
	hasWork := len(run.GetDiff().GetFiles()) > 0
	return hasWork && runs.Waiting(run) && run.GetState() != pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL
}
