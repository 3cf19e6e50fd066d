package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

func TestLaterWorkIsComparedWithTheLastDiffThatAPersonAnswered(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_PLAN))
	s.Run.Spec.Limits.MaxPlans = 9
	s.work()
	require.Nil(t, s.GetShownDiff())
	first := s.GetRun().GetApproval().GetId()
	s.answer(pb.Answer_ANSWER_REVISE)

	// A red round reaches no gate.
	s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
	s.finish(verdict(pb.Outcome_OUTCOME_FAILED))
	s.workUntil(pb.JobKind_JOB_KIND_INSPECT)
	require.Equal(t, first, s.GetShownDiff().GetApprovalId())
	require.EqualValues(t, 1, s.GetShownDiff().GetRevision())

	inspected := s.good(pb.JobKind_JOB_KIND_INSPECT)
	inspected.GetDiff().SinceLast = &pb.Interdiff{From: s.GetShownDiff()}
	s.finish(inspected)
	s.work()
	require.NotNil(t, s.GetRun().GetDiff().GetSinceLast())
	s.answer(pb.Answer_ANSWER_REVISE)
	require.EqualValues(t, 3, s.GetShownDiff().GetRevision())
	require.Nil(t, s.GetRun().GetDiff().GetSinceLast())
}

func TestASubmitterWhoAnswersARequestForPathsGrantsNone(t *testing.T) {
	s := begin(t, nil)
	s.work()
	s.answer(pb.Answer_ANSWER_APPROVE)
	s.finish(executed(&pb.Execution{Interruption: &pb.Execution_Request{Request: &pb.PathRequest{Paths: []string{"**"}}}}))
	s.work()
	require.Equal(t, pb.Gate_GATE_PATHS, s.GetRun().GetApproval().GetGate())
	answer := machine.Answer{ApprovalID: s.GetRun().GetApproval().GetId(), Answer: pb.Answer_ANSWER_REVISE, Comment: "Yes, take them"}
	s.must(machine.FromSubmitter{Input: answer})
	require.Empty(t, s.GetRun().GetPlans()[0].GetAddedPaths())
	s.work()
	s.is("AWAITING_DIFF_APPROVAL")
}
