package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// drafting is a run that may open a draft, once it has a verdict.
func drafting(t *testing.T, judged *pb.JobResult) *story {
	s := begin(t, func(spec *pb.RunSpec) {
		spec.AutoApprove, spec.Publish = pb.AutoApprove_AUTO_APPROVE_SAFE, &pb.Publish{PullRequest: true, Draft: true}
	})
	s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
	s.finish(judged)
	s.workUntil(pb.JobKind_JOB_KIND_SUMMARISE)
	s.finish(s.good(pb.JobKind_JOB_KIND_SUMMARISE))
	return s
}

func drafted(draft *pb.Draft) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Draft{Draft: draft}}
}

func TestADraftIsRecordedThenPushedAndThenTheGateWaits(t *testing.T) {
	s := drafting(t, verdict(pb.Outcome_OUTCOME_PASSED, "a risk"))
	require.Nil(t, s.GetRun().GetApproval())
	s.finish(drafted(&pb.Draft{Commits: []string{"first"}}))
	require.Equal(t, pb.JobKind_JOB_KIND_PROPOSE, s.GetJob().GetKind())
	require.Equal(t, "first", runs.DraftTip(s.GetRun()))
	s.finish(drafted(&pb.Draft{PullRequestUrl: "address"}))
	s.is("AWAITING_DIFF_APPROVAL")
	require.Equal(t, "address", s.GetRun().GetDraft().GetPullRequestUrl())
	require.Nil(t, s.GetRun().GetDelivery())
}

func TestTheGateWaitsThoughTheDraftFails(t *testing.T) {
	s := drafting(t, verdict(pb.Outcome_OUTCOME_CHANGED_TESTS))
	s.finish(drafted(&pb.Draft{Commits: []string{"first"}}))
	s.finish(stopped(pb.Cause_CAUSE_PUBLISH))
	s.is("AWAITING_DIFF_APPROVAL")
	require.Equal(t, "stopped", s.GetRun().GetDraft().GetProblem())
}

func TestThereIsNoDraftOfWorkThatIsApprovedOrUnsafeToPush(t *testing.T) {
	s := drafting(t, verdict(pb.Outcome_OUTCOME_PASSED))
	require.Equal(t, pb.JobKind_JOB_KIND_DELIVER, s.GetJob().GetKind())

	unsafe := verdict(pb.Outcome_OUTCOME_PASSED, "adds a secret")
	unsafe.GetJudgement().Verdict.PushRisks = []string{"adds a secret"}
	s = drafting(t, unsafe)
	s.is("AWAITING_DIFF_APPROVAL")
	require.Equal(t, "it is not safe to push unapproved, as it adds a secret", s.GetRun().GetDraft().GetProblem())
}
