package machine

import (
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// Answer is a decision on one approval.
type Answer struct {
	ApprovalID     string
	Answer         pb.Answer
	Comment, Actor string
	// Person is the name in Actor.
	Person string
	// Edited, with an approval of a plan, is the plan to carry out in its place.
	Edited *pb.Plan
	// KeepPlan, with feedback on a diff, sends it to the executor.
	KeepPlan bool
	// Barred, if set, is the name of an approver who may not approve a patch of their own.
	Barred string
}

func (in Answer) apply(t *transition) error {
	if earlier := runs.DecisionOn(t.Run, in.ApprovalID); earlier != nil {
		if in.repeats(t.Run, earlier) {
			return errNoChange
		}
		return t.refuse(alreadyAnswered(earlier))
	}
	pending := t.Run.GetApproval()
	switch {
	case pending == nil:
		return t.refuse("nothing waits for approval")
	case pending.GetId() != in.ApprovalID:
		return t.refuse(fmt.Sprintf("%.40q is not the approval that waits", in.ApprovalID))
	case t.expired():
		return t.refuseWith("the approval has expired, so run %s ends as rejected. Start another with `greenlight run`.")
	case in.Barred != "" && pending.GetGate() == pb.Gate_GATE_DIFF && patchedBy(t.Run, in.Barred):
		return ErrOwnPatch
	case in.KeepPlan:
		if err := t.checkKeepPlan(); err != nil {
			return err
		}
	case in.Edited != nil && (pending.GetGate() != pb.Gate_GATE_PLAN || !acceptable(t.Run, in.Edited)):
		return t.refuse("no plan waits that could be replaced by this one")
	case in.Edited != nil && runs.Inherits(t.Record):
		return t.refuseWith("a plan that has been begun cannot be edited. "+
			"Ask for another with `greenlight revise %s -m TEXT`, or start it afresh with `greenlight fork %s --step 0`.",
			t.Run.GetFork().GetRunId())
	case in.Edited != nil:
		plan := editOf(runs.Plan(t.Run), in.Edited)
		edited := digest(plan)
		plan.Edited = edited != pending.GetDigest()
		pending.Digest = edited
		t.Run.Plans[len(t.Run.GetPlans())-1] = plan
	}
	t.decide(in)
	return nil
}

// repeats reports whether an answer is the one that was given before. A plain
// approval is not, if what was approved is an edit that its sender has not seen.
func (in Answer) repeats(run *pb.Run, earlier *pb.Decision) bool {
	if in.Answer != earlier.GetAnswer() || in.Answer == pb.Answer_ANSWER_REVISE && in.Comment != earlier.GetMessage() {
		return false
	}
	if in.KeepPlan != earlier.GetKeepPlan() || earlier.GetPatchSha256() != "" || earlier.GetRestoredRevision() > 0 {
		return false
	}
	for _, plan := range run.GetPlans() {
		number := plan.GetNumber()
		if digest(proposal(plan, number)) != earlier.GetDigest() {
			continue
		}
		if in.Edited == nil {
			return !plan.GetEdited()
		}
		return digest(editOf(plan, in.Edited)) == earlier.GetDigest()
	}
	return in.Edited == nil
}

// gateSubjects name what waits at each gate.
var gateSubjects = map[pb.Gate]string{
	pb.Gate_GATE_PLAN:  "the plan",
	pb.Gate_GATE_PATHS: "the request for paths",
	pb.Gate_GATE_DIFF:  "the diff",
}

// decide is the only way to execute a plan, widen one, or deliver a diff.
func (t *transition) decide(in Answer) {
	approval, plan := t.Run.GetApproval(), runs.Plan(t.Run)
	gate, approved := approval.GetGate(), in.Answer == pb.Answer_ANSWER_APPROVE
	t.Run.Decisions = append(t.Run.Decisions, &pb.Decision{
		ApprovalId: approval.GetId(),
		Gate:       gate,
		Answer:     in.Answer,
		Message:    in.Comment,
		Actor:      in.Actor,
		Person:     in.Person,
		Digest:     approval.GetDigest(),
		Time:       t.now,
		KeepPlan:   in.KeepPlan,
	})
	switch {
	case in.Answer == pb.Answer_ANSWER_REJECT:
		t.enter(pb.RunState_RUN_STATE_REJECTED, strings.TrimSuffix(gateSubjects[gate]+" was rejected: "+in.Comment, ": "))
	case gate == pb.Gate_GATE_PLAN && approved:
		plan.Approved, t.Run.Verdict = true, nil
		t.carryOut()
	case gate == pb.Gate_GATE_PLAN:
		plan.Setback = "the user asked for a different plan: " + in.Comment
		t.resume(t.Paused, "The user did not approve that plan. Submit a new one that follows this feedback:\n\n"+in.Comment)
	case gate == pb.Gate_GATE_PATHS && approved:
		plan.AddedPaths = append(plan.AddedPaths, approval.GetRequest().GetPaths()...)
		t.resume(t.Paused, "The user approved. You may now also change: "+strings.Join(approval.GetRequest().GetPaths(), ", "))
	case gate == pb.Gate_GATE_PATHS:
		t.resume(t.Paused, "The user refused those paths, and says:\n\n"+in.Comment)
	case approved:
		t.start(pb.JobKind_JOB_KIND_DELIVER)
	case in.KeepPlan:
		t.sendToExecutor(&pb.Feedback{Text: in.Comment})
	default:
		// A person asked for this plan, so the plan limit does not stand in its way.
		t.setSetback("the user read the diff and sent it back: " + in.Comment)
		t.Run.Summary = ""
		t.start(pb.JobKind_JOB_KIND_PLAN)
	}
}

func alreadyAnswered(earlier *pb.Decision) string {
	answer := runs.Word(earlier.GetAnswer(), "ANSWER_")
	return fmt.Sprintf("approval %s was already answered with %s, by %s", earlier.GetApprovalId(), answer, earlier.GetActor())
}
