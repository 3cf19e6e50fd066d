package machine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxHunksSentBack is how many unnoticed hunks a plan's setback names.
const maxHunksSentBack = 20

// examine starts what a verdict still lacks: its proof, its review, or both side by side.
func (t *transition) examine(proofPlan *pb.Blob) {
	if proofPlan == nil || t.Run.GetVerdict().GetHunkProof() == nil || failed(t.Run.GetVerdict()) {
		t.reviewOrConclude()
		return
	}
	t.start(pb.JobKind_JOB_KIND_PROVE)
	t.Job.ProofPlan = proofPlan
	if t.needsReview() {
		proving := t.Job
		t.start(pb.JobKind_JOB_KIND_REVIEW)
		t.Proving = proving
	}
}

// finishJob acts on the result of one of the record's jobs. Of a proof and a review, the one that ends last moves the run on.
func (t *transition) finishJob(job *pb.Job, result *pb.JobResult) {
	isProof := job.GetKind() == pb.JobKind_JOB_KIND_PROVE
	switch {
	case isProof && t.GetProving() != nil:
		t.takeProof(result)
		t.Proving = nil
	case isProof:
		t.takeProof(result)
		t.reviewOrConclude()
	case t.GetProving() != nil && t.makesProofMoot(job, result.GetReview()):
		t.Cancelled = append(t.Cancelled, t.GetProving())
		t.leaveUntried("the reviewer sent the work back first")
		t.finish(result)
	case t.GetProving() != nil:
		if result.GetReview() != nil { // one that has stopped is started again after the proof
			addReview(t.Run.GetVerdict(), result.GetReview())
		}
		t.Job, t.Proving = t.GetProving(), nil
	default:
		t.finish(result)
	}
}

// makesProofMoot reports whether a review sends the work back at once. An attempt's proof still counts in the choice.
func (t *transition) makesProofMoot(job *pb.Job, review *pb.Review) bool {
	goesBack := sendsBack(review) && (t.fitsPlan(review) || t.hasPlanLeft())
	return goesBack && job.GetAttempt() == 0 && !t.Run.GetSpec().GetRequireProof()
}

// takeProof puts the marks in the verdict. Whatever else came of the job, the hunks stay as not tried, and the run goes on.
func (t *transition) takeProof(result *pb.JobResult) {
	verdict := t.Run.GetVerdict()
	if proof := result.GetProof(); proof != nil && len(proof.GetHunks()) <= len(verdict.GetHunkProof().GetHunks()) {
		verdict.HunkProof = proof
		return
	}
	t.leaveUntried(fmt.Sprintf("the proof broke off: %.150s", cmp.Or(result.GetStop().GetReason(), "its job gave no marks")))
}

func (t *transition) leaveUntried(reason string) {
	for _, hunk := range t.Run.GetVerdict().GetHunkProof().GetHunks() {
		hunk.Reason = cmp.Or(hunk.GetReason(), reason)
	}
}

// addProofRisk is for a proof that is required. Any other only informs.
func (t *transition) addProofRisk(verdict *pb.Verdict) {
	if !runs.LacksProof(t.Run) || failed(verdict) {
		return
	}
	var places []string
	for _, hunk := range runs.UnprovenHunks(verdict.GetHunkProof()) {
		places = append(places, runs.Place(hunk))
	}
	risk := "proof is required, and no test is seen to notice " + cmp.Or(prose.Some(places), "some of the change")
	verdict.Risks = append(verdict.Risks, risk)
}

// testsWanted asks for tests of the unnoticed hunks, or is empty. No model is paid to test what a person or a merge has made.
func (t *transition) testsWanted() string {
	isOther := func(hunk *pb.Hunk) bool { return hunk.GetMark() != pb.Mark_MARK_UNNOTICED }
	unnoticed := slices.DeleteFunc(slices.Clone(t.Run.GetVerdict().GetHunkProof().GetHunks()), isOther)
	if len(unnoticed) == 0 || !t.Run.GetSpec().GetRequireProof() || t.isGiven() {
		return ""
	}
	lines := []string{fmt.Sprintf("the checks pass, but no test notices %s of the change. "+
		"Keep the work, and add tests that fail in these cases:", prose.Count(len(unnoticed), "hunk"))}
	for _, hunk := range unnoticed[:min(len(unnoticed), maxHunksSentBack)] {
		line := "- " + runs.Place(hunk) + ": " + report.MarkDetail(hunk)
		if original := hunk.GetAlteration().GetOriginal(); original != "" {
			line += ", where the change has `" + original + "`"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
