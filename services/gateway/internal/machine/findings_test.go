package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestOnlyACleanReviewPassesAStrictRun(t *testing.T) {
	for outcome, review := range map[pb.ReviewOutcome]*pb.Review{
		pb.ReviewOutcome_REVIEW_OUTCOME_CLEAN:      {Approve: true, Details: []*pb.Finding{{Text: "a doubt"}}},
		pb.ReviewOutcome_REVIEW_OUTCOME_BLOCKED:    {Details: []*pb.Finding{{Blocking: true, Text: "a fault"}}},
		pb.ReviewOutcome_REVIEW_OUTCOME_UNFINISHED: {Unfinished: true, Details: []*pb.Finding{{Text: "no budget"}}},
	} {
		for _, strict := range []bool{false, true} {
			s := begin(t, func(spec *pb.RunSpec) {
				spec.Kind, spec.AutoApprove, spec.FailOnBlocking = pb.RunKind_RUN_KIND_REVIEW, pb.AutoApprove_AUTO_APPROVE_PLAN, strict
			})
			s.workUntil(pb.JobKind_JOB_KIND_REVIEW)
			s.finish(reviewed(review))
			s.work()
			require.Equal(t, outcome, s.GetRun().GetReviewOutcome())
			require.Len(t, s.GetRun().GetFindings(), 1)
			require.NotEmpty(t, s.GetRun().GetSummary())
			if strict && !review.GetApprove() {
				s.is("FAILED")
				require.Equal(t, pb.Cause_CAUSE_REVIEW, s.GetRun().GetCause())
			} else {
				s.is("SUCCEEDED")
			}
		}
	}
}
