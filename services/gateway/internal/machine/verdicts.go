package machine

import (
	"cmp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

func (t *transition) orderChecks(orders ...*pb.Order) {
	t.resume(&pb.Job{Kind: pb.JobKind_JOB_KIND_CHECK, Orders: orders}, "")
}

func hasPass(passes []*pb.CheckRun, order *pb.Order) bool {
	return slices.ContainsFunc(passes, func(pass *pb.CheckRun) bool { return pass.GetPurpose() == order.GetPurpose() })
}

// checked takes the passes that were ordered, if they are all there and are about the work as it stands.
func (t *transition) checked(orders []*pb.Order, passes []*pb.CheckRun) bool {
	isBaseline := func(pass *pb.CheckRun) bool { return pass.GetPurpose() == pb.Purpose_PURPOSE_BASELINE }
	isMissing := func(order *pb.Order) bool { return !hasPass(passes, order) }
	isStale := func(pass *pb.CheckRun) bool { return !isBaseline(pass) && pass.GetTree() != t.Run.GetDiff().GetTree() }
	if slices.ContainsFunc(orders, isMissing) || slices.ContainsFunc(passes, isStale) {
		return false
	}
	for _, pass := range passes {
		if isBaseline(pass) {
			t.Run.Baseline = pass
		} else {
			t.Checks = append(t.Checks, pass)
		}
	}
	t.start(pb.JobKind_JOB_KIND_VERIFY)
	return true
}

// judged acts on a verdict, or orders the passes that the verifier still needs. Each can be ordered once.
func (t *transition) judged(judgement *pb.Judgement) bool {
	verdict, orders := judgement.GetVerdict(), judgement.GetOrders()
	if verdict == nil {
		if len(orders) == 0 || slices.ContainsFunc(orders, func(order *pb.Order) bool { return hasPass(t.GetChecks(), order) }) {
			return false
		}
		t.orderChecks(orders...)
		return true
	}
	verdict.Review = nil // only a review's own job can give one
	t.Run.Verdict = verdict
	t.Run.Baseline = cmp.Or(judgement.GetBaseline(), t.Run.GetBaseline())
	t.Checks = nil
	t.addConflictRisk(verdict)
	if t.isUnfinishedMerge() { // half a plan's work must not reach the diff gate, however its checks went
		t.leaveUntried("the work is not finished")
		t.addRevision()
		t.haltBlocked("the work was merged and checked, but is not finished: " + t.Run.GetMerge().GetUnfinished())
		return true
	}
	if t.GetEarlierReview() != nil && !failed(verdict) {
		// The model's part has been reviewed already, and what the reviewer said of it still stands.
		addReview(verdict, t.GetEarlierReview())
	}
	t.examine(judgement.GetProofPlan())
	return true
}

// reviewOrConclude moves on from a verdict that waits for no proof.
func (t *transition) reviewOrConclude() {
	if t.needsReview() {
		t.start(pb.JobKind_JOB_KIND_REVIEW)
		return
	}
	verdict := t.Run.GetVerdict()
	t.addProofRisk(verdict)
	if sendsBack(verdict.GetReview()) && t.GetEarlierReview() == nil {
		t.actOnObjections(verdict.GetReview())
		return
	}
	t.addRevision()
	t.actOnVerdict()
}

func failed(verdict *pb.Verdict) bool {
	return verdict.GetOutcome() == pb.Outcome_OUTCOME_FAILED || verdict.GetOutcome() == pb.Outcome_OUTCOME_UNSPECIFIED
}

func (t *transition) needsReview() bool {
	spec := t.Run.GetSpec()
	changed := len(t.Run.GetDiff().GetFiles()) > 0
	verdict := t.Run.GetVerdict()
	return changed && !failed(verdict) && verdict.GetReview() == nil && runs.CallsModels(spec) && !spec.GetNoReview()
}

// addRevision lists the work, once its verdict is complete.
func (t *transition) addRevision() {
	revision := runs.NextRevision(t.Run, t.now)
	if t.isGiven() {
		revision.Maker, revision.Author = t.GetMaker(), t.GetAuthor()
	}
	t.Run.Revisions = append(t.Run.Revisions, revision)
	t.closeConflicts()
}

// actOnVerdict moves on from work that no reviewer sends back.
func (t *transition) actOnVerdict() {
	verdict := t.Run.GetVerdict()
	failure := cmp.Or(verdict.GetSummary(), "the checks failed")
	verifiesOnly := runs.VerifiesOnly(t.Run.GetSpec())
	unchanged := len(t.Run.GetDiff().GetFiles()) == 0
	switch {
	case verifiesOnly && failed(verdict):
		t.fail(pb.Cause_CAUSE_CHECKS, failure)
	case verifiesOnly:
		t.enter(pb.RunState_RUN_STATE_SUCCEEDED, verdict.GetSummary())
	case failed(verdict) && t.isPatched():
		t.patchFailed(pb.Cause_CAUSE_CHECKS, failure)
	case failed(verdict):
		t.replan(failure)
	case t.testsWanted() != "" && t.hasPlanLeft():
		t.replan(t.testsWanted())
	case unchanged && verdict.GetOutcome() != pb.Outcome_OUTCOME_PASSED && t.Run.GetMerge().GetBranchTip() == nil:
		t.haltBlocked("nothing was changed, and no check shows that the task was already done")
	default:
		t.summarise()
	}
}

// summarise asks for a summary, unless one stands and no model has worked since, or this work's reviewer has written one.
func (t *transition) summarise() {
	reviewers := t.Run.GetVerdict().GetReview().GetSummary()
	switch {
	case t.isGiven() && t.Run.GetSummary() != "":
		t.summarised()
	case reviewers != "" && t.GetEarlierReview() == nil:
		t.Run.Summary = reviewers
		t.summarised()
	default:
		t.start(pb.JobKind_JOB_KIND_SUMMARISE)
	}
}

// addReview can only add to the risks.
func addReview(verdict *pb.Verdict, review *pb.Review) {
	verdict.Review = review
	for _, finding := range review.GetFindings() {
		verdict.Risks = append(verdict.Risks, "the reviewer says: "+finding)
	}
	switch {
	case len(review.GetFindings()) > 0:
	case review.GetUnfinished():
		verdict.Risks = append(verdict.Risks, "the review was not finished")
	case !review.GetApprove():
		verdict.Risks = append(verdict.Risks, "the reviewer did not approve")
	}
}

func (t *transition) reviewed(review *pb.Review) {
	addReview(t.Run.GetVerdict(), review)
	t.reviewOrConclude()
}

func sendsBack(review *pb.Review) bool {
	return review != nil && !review.GetApprove() && !review.GetUnfinished()
}

// actOnObjections follows a review that sends the work back. With no plan left, work that passes goes to a person with the objections.
func (t *transition) actOnObjections(review *pb.Review) {
	verdict := t.Run.GetVerdict()
	fits := t.fitsPlan(review)
	if !fits && !t.hasPlanLeft() {
		verdict.Risks = append(verdict.Risks, "the reviewer would send it back, but no plan is left")
	}
	t.addRevision()
	findings := strings.Join(review.GetFindings(), " ")
	switch {
	case fits:
		t.sendToExecutor(&pb.Feedback{Text: findings, FromReviewer: true})
	case t.hasPlanLeft() && t.testsWanted() != "":
		t.replan("the reviewer sent the work back: " + findings + "\nAlso, " + t.testsWanted())
	case t.hasPlanLeft():
		t.replan("the reviewer sent the work back: " + findings)
	default:
		t.summarise()
	}
}
