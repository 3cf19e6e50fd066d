package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// toProve is a verdict that has passed, with one hunk to try.
func toProve() *pb.JobResult {
	result := verdict(pb.Outcome_OUTCOME_PASSED)
	result.GetJudgement().ProofPlan = &pb.Blob{}
	result.GetJudgement().Verdict.HunkProof = proved(pb.Mark_MARK_NOT_TRIED).GetProof()
	return result
}

func proved(mark pb.Mark) *pb.JobResult {
	proof := &pb.Proof{Hunks: []*pb.Hunk{{Path: "a", StartLine: 3, EndLine: 3, Mark: mark}}}
	switch mark {
	case pb.Mark_MARK_NOTICED:
		proof.Noticed = 1
	case pb.Mark_MARK_UNNOTICED:
		proof.Unnoticed = 1
	default:
		proof.NotTried = 1
	}
	return &pb.JobResult{Value: &pb.JobResult_Proof{Proof: proof}}
}

// prove takes the work in hand through a proof that ends after its review.
func (s *story) prove(result *pb.JobResult) {
	s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
	s.finish(toProve())
	s.workUntil(pb.JobKind_JOB_KIND_PROVE)
	s.finish(result)
}

func requiringProof(spec *pb.RunSpec) {
	spec.AutoApprove, spec.RequireProof = pb.AutoApprove_AUTO_APPROVE_ALL, true
	spec.Limits.MaxModelCalls = 100
}

func TestAProofRunsBesideTheReviewAndOnlyInforms(t *testing.T) {
	for _, proofEndsFirst := range []bool{true, false} {
		s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_SAFE))
		s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
		s.finish(toProve())
		require.Len(t, runs.Jobs(s.Record), 2)
		proving := s.GetProving()
		if !proofEndsFirst {
			s.finish(s.good(pb.JobKind_JOB_KIND_REVIEW))
			s.is("VERIFYING")
		}
		s.must(machine.Finished{Job: proving, Result: proved(pb.Mark_MARK_UNNOTICED)})
		s.work()
		s.is("SUCCEEDED")
		require.EqualValues(t, 1, s.GetRun().GetVerdict().GetHunkProof().GetUnnoticed())
		require.True(t, s.GetRun().GetVerdict().GetReview().GetApprove())
		require.Len(t, s.GetRun().GetRevisions(), 1)
	}
}

func TestWorkThatIsSentBackOrCancelledEndsItsProof(t *testing.T) {
	for _, cancel := range []bool{true, false} {
		s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_SAFE))
		s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
		s.finish(toProve())
		proving := s.GetProving()
		if cancel {
			s.must(machine.Cancel{})
		} else {
			s.finish(objection(false))
			s.is("PLANNING")
		}
		require.Equal(t, proving.GetId(), s.GetCancelled()[len(s.GetCancelled())-1].GetId())
		require.Nil(t, s.GetProving())
	}
}

func TestARequiredProofAsksForTestsAndThenForAPerson(t *testing.T) {
	s := begin(t, requiringProof)
	s.prove(proved(pb.Mark_MARK_UNNOTICED))
	s.is("PLANNING")
	require.Contains(t, runs.Plan(s.GetRun()).GetSetback(), "- a:3: the tests still pass without it")

	s.prove(proved(pb.Mark_MARK_UNNOTICED))
	s.work()
	s.is("AWAITING_DIFF_APPROVAL")
	require.Equal(t, []string{"proof is required, and no test is seen to notice a:3"}, s.GetRun().GetVerdict().GetRisks())
}

func TestOnlyAWholeProofMeetsTheRequirement(t *testing.T) {
	for state, results := range map[string][]*pb.JobResult{
		"SUCCEEDED":              {proved(pb.Mark_MARK_NOTICED)},
		"AWAITING_DIFF_APPROVAL": {proved(pb.Mark_MARK_NOT_TRIED), stopped(pb.Cause_CAUSE_INTERNAL), {}},
	} {
		for _, result := range results {
			s := begin(t, requiringProof)
			s.prove(result)
			s.work()
			s.is(state)
		}
	}
	s := begin(t, requiringProof) // its verifier is of a release that knows no proof
	s.work()
	s.is("AWAITING_DIFF_APPROVAL")
}

func TestTheProofCountsInChoosingAnAttempt(t *testing.T) {
	s := begin(t, func(spec *pb.RunSpec) {
		spec.AutoApprove, spec.Attempts = pb.AutoApprove_AUTO_APPROVE_PLAN, 2
		spec.Limits.MaxModelCalls = 100
	})
	s.work()
	marks := map[uint32]pb.Mark{1: pb.Mark_MARK_UNNOTICED, 2: pb.Mark_MARK_NOTICED}
	for len(s.GetLanes()) > 0 {
		job := runs.Jobs(s.Record)[0]
		lane := &story{Record: runs.ForJob(s.Record, job.GetId()), trees: int(job.GetAttempt())}
		result := lane.good(job.GetKind())
		if job.GetKind() == pb.JobKind_JOB_KIND_VERIFY {
			result = toProve()
		}
		if job.GetKind() == pb.JobKind_JOB_KIND_PROVE {
			result = proved(marks[job.GetAttempt()])
		}
		s.must(machine.Finished{Job: job, Result: result})
	}
	s.work()
	s.is("AWAITING_DIFF_APPROVAL")
	require.True(t, s.GetRun().GetAttempts()[1].GetChosen())
	require.Len(t, s.GetRun().GetVerdict().GetHunkProof().GetHunks(), 1)
}
