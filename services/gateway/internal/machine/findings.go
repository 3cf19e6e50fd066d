package machine

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// takeFindings keeps what the reviewer found in a range of commits, and has the review's text written.
func (t *transition) takeFindings(review *pb.Review) {
	t.Run.Findings = review.GetDetails()
	switch {
	case countBlocking(t.Run) > 0:
		t.Run.ReviewOutcome = pb.ReviewOutcome_REVIEW_OUTCOME_BLOCKED
	case review.GetApprove():
		t.Run.ReviewOutcome = pb.ReviewOutcome_REVIEW_OUTCOME_CLEAN
	default:
		t.Run.ReviewOutcome = pb.ReviewOutcome_REVIEW_OUTCOME_UNFINISHED
	}
	t.start(pb.JobKind_JOB_KIND_SUMMARISE)
}

func countBlocking(run *pb.Run) (count int) {
	for _, finding := range run.GetFindings() {
		if finding.GetBlocking() {
			count++
		}
	}
	return count
}

// answered ends a question or a review, whose text is written.
func (t *transition) answered() {
	outcome := t.Run.GetReviewOutcome()
	strict := runs.IsReview(t.Run.GetSpec()) && t.Run.GetSpec().GetFailOnBlocking()
	switch {
	case !strict || outcome == pb.ReviewOutcome_REVIEW_OUTCOME_CLEAN:
		t.enter(pb.RunState_RUN_STATE_SUCCEEDED, t.unreadReason())
	case outcome == pb.ReviewOutcome_REVIEW_OUTCOME_BLOCKED:
		t.fail(pb.Cause_CAUSE_REVIEW, "the review has "+prose.Count(countBlocking(t.Run), "blocking finding"))
	default:
		t.fail(pb.Cause_CAUSE_REVIEW, "the review was not finished, so it does not count as clean")
	}
}
