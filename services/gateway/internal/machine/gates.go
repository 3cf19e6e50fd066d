package machine

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/distribution/reference"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// ask opens a gate, and passes it at once if the run's settings say so.
// paused is the conversation that an answer goes back to, if any.
func (t *transition) ask(approval *pb.Approval, paused *pb.Job) {
	switch approval.GetGate() {
	case pb.Gate_GATE_DIFF:
		t.enter(pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL, "the diff waits for approval")
	case pb.Gate_GATE_PATHS:
		t.enter(pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL, "a request for more paths waits for approval")
	default:
		t.enter(pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL, "the plan waits for approval")
	}
	// The hash keeps an id from fitting another run, or what the same job made a second time, as after a restore.
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %d %d %s", t.Run.GetId(), t.Jobs, len(t.Run.GetRevisions()), approval.GetDigest()))
	approval.Id = fmt.Sprintf("%s-%.4x", runs.Word(approval.GetGate(), "GATE_"), hash)
	t.Run.Approval, t.Paused = approval, paused
	if wait := t.Run.GetSpec().GetLimits().GetApprovalTimeout().AsDuration(); wait > 0 {
		approval.ExpireTime = timestamppb.New(t.now.AsTime().Add(wait))
	}
	needsPerson := approval.GetGate() == pb.Gate_GATE_DIFF && diffNeedsPerson(t.Run)
	if !needsPerson && !t.hasUnread() && t.Run.GetSpec().GetAutoApprove() >= neededAutoApprove(t.Run) {
		t.decide(Answer{ApprovalID: approval.GetId(), Answer: pb.Answer_ANSWER_APPROVE, Actor: runs.AutoApprover})
		return
	}
	t.draftFirst()
}

func (t *transition) askForDiff() {
	t.ask(&pb.Approval{Gate: pb.Gate_GATE_DIFF, Digest: t.Run.GetDiff().GetTree()}, nil)
}

// diffNeedsPerson reports whether a run's diff is one that no auto-approval passes.
func diffNeedsPerson(run *pb.Run) bool {
	weakened := run.GetVerdict().GetOutcome() == pb.Outcome_OUTCOME_CHANGED_TESTS
	partial := len(run.GetDiff().GetDropped()) > 0
	undecided := len(run.GetDiff().GetUntouchedConflicts()) > 0
	return weakened || partial || undecided || runs.LacksProof(run) || correctionNeedsPerson(run)
}

// neededAutoApprove is the least auto-approval that opens the gate at which a run waits.
func neededAutoApprove(run *pb.Run) pb.AutoApprove {
	gate, verdict := run.GetApproval().GetGate(), run.GetVerdict()
	switch {
	case gate == pb.Gate_GATE_PATHS:
		return pb.AutoApprove_AUTO_APPROVE_PLAN
	case gate == pb.Gate_GATE_PLAN && !widens(run, runs.Plan(run)) && !inheritsWidening(run):
		return pb.AutoApprove_AUTO_APPROVE_PLAN
	case gate == pb.Gate_GATE_DIFF && verdict.GetOutcome() == pb.Outcome_OUTCOME_PASSED && len(verdict.GetRisks()) == 0:
		return pb.AutoApprove_AUTO_APPROVE_SAFE
	}
	return pb.AutoApprove_AUTO_APPROVE_ALL
}

// widens reports whether a plan would reach a host, or run something with the network, that the
// user's own settings did not. A repository's text could otherwise talk a model into opening its sandbox.
func widens(run *pb.Run, plan *pb.Plan) bool {
	repository := func(image string) string {
		if named, err := reference.ParseNormalizedNamed(image); err == nil {
			return named.Name()
		}
		return image
	}
	if plan.GetSetup() != "" {
		return true
	}
	if plan.GetImage() != "" && repository(plan.GetImage()) != repository(runs.Environment(run).GetImage()) {
		return true
	}
	isNew := func(host string) bool { return !slices.Contains(run.GetBaseline().GetSetupHosts(), host) }
	return slices.ContainsFunc(plan.GetHosts(), isNew)
}

// inheritsWidening reports whether a fork's first approval would also let in what its parent's plans asked for.
func inheritsWidening(run *pb.Run) bool {
	fresh := &pb.Run{Spec: run.GetSpec(), Baseline: run.GetBaseline()}
	widened := func(plan *pb.Plan) bool { return runs.InForce(plan) && widens(fresh, plan) }
	return carriedOut(run) == 0 && slices.ContainsFunc(run.GetPlans(), widened)
}

func digest(m proto.Message) string {
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Expire rejects a run whose approval has waited past its time. Before then it changes nothing.
type Expire struct{}

func (Expire) apply(t *transition) error {
	if !t.expired() {
		return errNoChange
	}
	wait := t.Run.GetSpec().GetLimits().GetApprovalTimeout().AsDuration()
	t.decide(Answer{Answer: pb.Answer_ANSWER_REJECT, Comment: fmt.Sprintf("nobody answered within %s", wait), Actor: "expiry"})
	return nil
}

func (t *transition) expired() bool {
	at := t.Run.GetApproval().GetExpireTime()
	return at != nil && !t.now.AsTime().Before(at.AsTime())
}
