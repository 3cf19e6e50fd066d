package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

func reviewed(review *pb.Review) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Review{Review: review}}
}

func TestAnUnfinishedReviewNeitherApprovesNorSendsBack(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_SAFE))
	s.workUntil(pb.JobKind_JOB_KIND_REVIEW)
	s.finish(reviewed(&pb.Review{Unfinished: true}))
	s.work()
	s.is("AWAITING_DIFF_APPROVAL")
	require.Len(t, s.GetRun().GetPlans(), 1)
	require.Equal(t, []string{"the review was not finished"}, s.GetRun().GetVerdict().GetRisks())
}

func TestAnUnfinishedReviewLosesToAnApprovalWithMoreRisksAndLines(t *testing.T) {
	for _, approved := range []uint32{1, 2} {
		s := race(t, 2, nil)
		s.play(approved, 99, course{pb.JobKind_JOB_KIND_REVIEW: reviewed(&pb.Review{Approve: true, Findings: []string{"one", "two"}})})
		s.play(3-approved, 1, course{pb.JobKind_JOB_KIND_REVIEW: reviewed(&pb.Review{Unfinished: true})})
		require.True(t, s.GetRun().GetAttempts()[approved-1].GetChosen())
	}
}

func TestACancelKeepsTheBestDiffOfTheAttempts(t *testing.T) {
	s := race(t, 4, nil)
	s.play(1, 1, course{pb.JobKind_JOB_KIND_VERIFY: verdict(pb.Outcome_OUTCOME_FAILED)})
	s.play(2, 5, nil)
	s.play(3, 0, nil)
	s.must(machine.Cancel{})
	s.is("CANCELLED")
	require.Equal(t, "2", s.GetRun().GetDiff().GetTree())
	require.Equal(t, pb.Outcome_OUTCOME_PASSED, s.GetRun().GetVerdict().GetOutcome())
	require.Len(t, s.GetCancelled(), 1)

	s = race(t, 2, nil)
	s.play(1, 0, nil)
	s.must(machine.Cancel{})
	require.Nil(t, s.GetRun().GetDiff(), "no attempt had done anything")
}

func TestAnApprovalDoesNotFitWhatTheSameJobMakesAfterARestore(t *testing.T) {
	s := begin(t, nil)
	s.workUntil(pb.JobKind_JOB_KIND_PLAN)
	restored := &story{TestingT: t, Record: proto.CloneOf(s.Record)}
	s.work()
	restored.finish(&pb.JobResult{Value: &pb.JobResult_Plan{Plan: &pb.Plan{Steps: []*pb.Step{{Title: "Something else"}}}}})
	err := restored.try(machine.Answer{ApprovalID: s.GetRun().GetApproval().GetId(), Answer: pb.Answer_ANSWER_APPROVE})
	require.ErrorContains(t, err, "is not the approval that waits")
}
