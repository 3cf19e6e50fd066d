package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

func TestAStepKeepsItsLinesThroughAnEditorThatDoesNotShowThem(t *testing.T) {
	s := begin(t, nil)
	s.workUntil(pb.JobKind_JOB_KIND_PLAN)
	step := &pb.Step{Title: "Fix", Paths: []string{"a"}, Lines: []*pb.LineRange{{Path: "a", First: 1, Last: 2}}}
	s.finish(&pb.JobResult{Value: &pb.JobResult_Plan{Plan: &pb.Plan{Steps: []*pb.Step{step}}}})
	saved := &pb.Plan{Steps: []*pb.Step{{Title: "Fix", Paths: []string{"a"}}}}
	answer := machine.Answer{ApprovalID: s.GetRun().GetApproval().GetId(), Answer: pb.Answer_ANSWER_APPROVE, Edited: saved}
	for range 2 {
		s.must(answer)
	}
	plan := runs.Plan(s.GetRun())
	require.Len(t, plan.GetSteps()[0].GetLines(), 1)
	require.False(t, plan.GetEdited())
}

func TestAReviewersSummarySavesACallAndItsNotesHoldNothingUp(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_SAFE))
	s.workUntil(pb.JobKind_JOB_KIND_REVIEW)
	review := &pb.Review{Approve: true, Notes: []string{"It could be shorter."}, Summary: "Fix it"}
	s.finish(&pb.JobResult{Value: &pb.JobResult_Review{Review: review}})
	require.Equal(t, pb.JobKind_JOB_KIND_DELIVER, s.GetJob().GetKind())
	require.Equal(t, "Fix it", s.GetRun().GetSummary())
}

func TestAnAttemptWhoseReviewerWroteTheSummaryHasNoSetback(t *testing.T) {
	s := begin(t, func(spec *pb.RunSpec) { spec.Attempts, spec.AutoApprove = 2, pb.AutoApprove_AUTO_APPROVE_PLAN })
	for len(runs.Jobs(s.Record)) > 0 {
		job := runs.Jobs(s.Record)[0]
		lane := &story{TestingT: t, Record: runs.ForJob(s.Record, job.GetId())}
		result := lane.good(job.GetKind())
		if result.GetReview() != nil {
			result.GetReview().Summary = "Fix it"
		}
		s.must(machine.Finished{Job: job, Result: result})
	}
	require.Equal(t, pb.Gate_GATE_DIFF, s.GetRun().GetApproval().GetGate())
	require.Equal(t, "Fix it", s.GetRun().GetSummary())
	require.Len(t, s.GetRun().GetAttempts(), 2)
	for _, attempt := range s.GetRun().GetAttempts() {
		require.Empty(t, attempt.GetSetback())
	}
}
