package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// atDiffGate is a run whose first revision waits.
func atDiffGate(t *testing.T) *story {
	s := begin(t, func(spec *pb.RunSpec) {
		spec.AutoApprove = pb.AutoApprove_AUTO_APPROVE_PLAN
		spec.Limits.MaxModelCalls = 1000
	})
	s.work()
	s.is("AWAITING_DIFF_APPROVAL")
	return s
}

// correction answers whatever the run waits at.
func (s *story) correction() machine.Correction {
	return machine.Correction{ApprovalID: s.GetRun().GetApproval().GetId(), Seen: s.GetRun().GetUpdateTime(), Actor: "ann via token"}
}

func (s *story) patch(paths ...string) machine.Patch {
	author := &pb.PatchAuthor{Name: "ann", Actor: "ann via token"}
	return machine.Patch{Correction: s.correction(), SHA256: "sum", Author: author, Changes: &pb.Blob{Sha256: "patched"}, Paths: paths}
}

func (s *story) restore(number uint32, then *pb.Record) machine.Restore {
	return machine.Restore{Correction: s.correction(), Revision: number, Then: then}
}

func (s *story) feedback() machine.Answer {
	return machine.Answer{ApprovalID: s.GetRun().GetApproval().GetId(), Answer: pb.Answer_ANSWER_REVISE, Comment: "typo", KeepPlan: true}
}

// jobsUntilWaiting finishes jobs well, and names their kinds.
func (s *story) jobsUntilWaiting() (kinds []string) {
	for s.GetJob() != nil {
		kinds = append(kinds, runs.KindWord(s.GetJob().GetKind()))
		s.finish(s.good(s.GetJob().GetKind()))
	}
	return kinds
}

func objection(fits bool) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Review{Review: &pb.Review{Findings: []string{"a is wrong"}, FitsPlan: fits}}}
}

func TestAPatchIsVerifiedWithNoModelAndRecordedAsItsAuthors(t *testing.T) {
	s := atDiffGate(t)
	patch := s.patch("notes", "*")
	s.must(patch)
	require.Equal(t, []string{"inspect", "check", "verify"}, s.jobsUntilWaiting())
	s.is("AWAITING_DIFF_APPROVAL")
	require.Equal(t, "2 tree2 OUTCOME_PASSED MAKER_PERSON plan 1", s.revisions()[1])
	require.Equal(t, "ann via token", s.GetRun().GetRevisions()[1].GetAuthor())
	scope := tree.ScopeOf(s.GetRun())
	require.True(t, scope.Allows("notes") && scope.Allows("*"))
	require.False(t, scope.Allows("other"), "a file's name is no glob")

	before := s.Record
	s.must(patch)
	patch.SHA256 = "another"
	require.ErrorContains(t, s.try(patch), "already answered")
	require.ErrorContains(t, s.try(machine.Answer{ApprovalID: patch.ApprovalID, Answer: pb.Answer_ANSWER_REVISE}), "already answered")
	require.Same(t, before, s.Record)
}

func TestAPatchStaysItsAuthorsUntilItLeavesTheWork(t *testing.T) {
	s := atDiffGate(t)
	first := s.Record
	approve := func() error {
		return s.try(machine.Answer{ApprovalID: s.GetRun().GetApproval().GetId(), Answer: pb.Answer_ANSWER_APPROVE, Barred: "ANN"})
	}
	s.must(s.patch())
	s.work()
	require.ErrorIs(t, approve(), machine.ErrOwnPatch)
	s.answer(pb.Answer_ANSWER_REVISE)
	s.work()
	require.ErrorIs(t, approve(), machine.ErrOwnPatch, "the model has built on it")
	s.must(s.restore(1, first))
	require.NoError(t, approve())
}

func TestAPatchIsApprovedAutomaticallyOnlyIfItsAuthorCouldApproveIt(t *testing.T) {
	for needsApprover, state := range map[bool]string{false: "SUCCEEDED", true: "AWAITING_DIFF_APPROVAL"} {
		s := atDiffGate(t)
		s.Run.Spec.AutoApprove = pb.AutoApprove_AUTO_APPROVE_ALL
		patch := s.patch()
		patch.Author.NeedsApprover = needsApprover
		s.must(patch)
		s.work()
		s.is(state)
	}
}

func TestAPatchThatFailsLeavesThreeWaysOn(t *testing.T) {
	s := atDiffGate(t)
	first := s.Record
	s.must(s.patch())
	s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
	s.finish(verdict(pb.Outcome_OUTCOME_FAILED))
	s.is("NEEDS_ATTENTION")
	require.Equal(t, pb.Cause_CAUSE_CHECKS, s.GetRun().GetCause())
	red := s.Record
	require.ErrorContains(t, s.try(s.restore(2, red)), "revision 2 failed its checks")

	again := s.patch()
	s.must(again)
	require.Equal(t, []string{"inspect", "check", "verify"}, s.jobsUntilWaiting())
	s.must(again)
	s.is("AWAITING_DIFF_APPROVAL")

	s.Record = red
	s.must(s.restore(1, first))
	s.is("AWAITING_DIFF_APPROVAL")
	require.Equal(t, "tree1", s.GetRun().GetApproval().GetDigest())

	s.Record = red
	s.must(machine.Continue{})
	s.is("PLANNING")
	require.Contains(t, runs.Plan(s.GetRun()).GetSetback(), "patched the work by hand")
}

func TestCorrectionsThatCostNoModelCallHaveALimit(t *testing.T) {
	s := atDiffGate(t)
	first := s.Record
	var last machine.Restore
	for range 50 {
		s.must(s.patch())
		s.work()
		last = s.restore(1, first)
		s.must(last)
	}
	require.ErrorContains(t, s.try(s.patch()), "100 times")
	require.ErrorContains(t, s.try(s.restore(1, first)), "100 times")
	require.NoError(t, s.try(last), "a repeat is still harmless")
	s.answer(pb.Answer_ANSWER_APPROVE)
	s.is("DELIVERING")
}

func TestOnlyADiffTakesAPatchOrKeepsThePlan(t *testing.T) {
	s := begin(t, nil)
	require.ErrorContains(t, s.try(s.patch()), "only while the run waits")
	s.work()
	require.ErrorContains(t, s.try(s.patch()), "a plan waits")
	require.ErrorContains(t, s.try(s.feedback()), "only feedback on a diff")
	require.Empty(t, s.GetRun().GetDecisions())
}

func TestFeedbackThatKeepsThePlanGoesOnInTheExecutorsConversation(t *testing.T) {
	s := atDiffGate(t)
	feedback := s.feedback()
	s.must(feedback)
	require.Equal(t, []string{"earlier"}, s.GetJob().GetResumes())
	require.Contains(t, s.GetJob().GetNote(), "typo")
	require.Equal(t, []string{"execute", "inspect", "check", "verify", "review", "summarise"}, s.jobsUntilWaiting())
	require.Len(t, s.GetRun().GetPlans(), 1)
	s.must(feedback)
	feedback.KeepPlan = false
	require.ErrorContains(t, s.try(feedback), "already answered")

	s.must(s.feedback())
	s.finish(executed(&pb.Execution{Interruption: &pb.Execution_Replan{Replan: "it needs more"}}))
	s.workUntil(pb.JobKind_JOB_KIND_PLAN)
	s.is("PLANNING")
}

func TestTheReviewersFeedbackKeepsThePlanTwiceAndOnlyIfItSaysSo(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_PLAN))
	for _, state := range []string{"EXECUTING", "EXECUTING", "PLANNING"} {
		s.workUntil(pb.JobKind_JOB_KIND_REVIEW)
		s.finish(objection(true))
		s.is(state)
	}
	s = begin(t, auto(pb.AutoApprove_AUTO_APPROVE_PLAN))
	s.workUntil(pb.JobKind_JOB_KIND_REVIEW)
	s.finish(objection(false))
	s.is("PLANNING")
}

func TestOnlyTheChosenAttemptActsOnItsReviewersFeedback(t *testing.T) {
	s := race(t, 2, nil)
	s.play(1, 9, course{pb.JobKind_JOB_KIND_REVIEW: objection(true)})
	s.play(2, 3, course{pb.JobKind_JOB_KIND_REVIEW: objection(true)})
	require.Empty(t, s.GetLanes())
	require.Equal(t, pb.JobKind_JOB_KIND_EXECUTE, s.GetJob().GetKind())
	require.Equal(t, []string{"earlier"}, s.GetJob().GetResumes())
	require.Len(t, runs.Plan(s.GetRun()).GetFeedback(), 1)
}

func TestGoingBackTakesBackTheSourceAndAllThatLaterPlansAllowed(t *testing.T) {
	s := atDiffGate(t)
	first := s.Record
	s.answer(pb.Answer_ANSWER_REVISE)
	wider := &pb.Plan{Image: "other", Setup: "install", Hosts: []string{"example.com"}, Steps: []*pb.Step{{Paths: []string{"more"}}}}
	s.finish(&pb.JobResult{Value: &pb.JobResult_Plan{Plan: wider}})
	s.answer(pb.Answer_ANSWER_APPROVE)
	s.Run.Source = &pb.Source{Base: "moved"}
	s.work()
	second := s.Record
	require.ErrorContains(t, s.try(s.restore(2, second)), "is the one that waits")
	require.ErrorContains(t, s.try(s.restore(3, nil)), "no revision 3")

	approvals := map[string]bool{first.GetRun().GetApproval().GetId(): true, second.GetRun().GetApproval().GetId(): true}
	for i, then := range []*pb.Record{first, second, first} {
		s.Run.Spec.AutoApprove = pb.AutoApprove_AUTO_APPROVE_ALL
		back := s.restore(uint32(i%2+1), then)
		s.must(back)
		s.must(back)
		s.is("AWAITING_DIFF_APPROVAL")
		run, was := s.GetRun(), then.GetRun()
		require.Len(t, run.GetRevisions(), 3+i)
		require.Equal(t, was.GetDiff().GetTree(), run.GetApproval().GetDigest())
		require.Equal(t, was.GetSource().GetBase(), run.GetSource().GetBase())
		require.Equal(t, runs.Environment(was).String(), runs.Environment(run).String())
		require.Equal(t, runs.Hosts(was), runs.Hosts(run))
		require.Equal(t, tree.ScopeOf(was), tree.ScopeOf(run))
		require.False(t, approvals[run.GetApproval().GetId()], "the approval is not new")
		approvals[run.GetApproval().GetId()] = true
	}
	s.must(s.feedback())
	require.Len(t, s.GetRun().GetPlans()[0].GetFeedback(), 1)
}

func TestARevisionThatTheReviewerSentBackGetsItsSummaryWhenChosen(t *testing.T) {
	s := begin(t, nil)
	s.work()
	s.answer(pb.Answer_ANSWER_APPROVE)
	s.workUntil(pb.JobKind_JOB_KIND_REVIEW)
	s.finish(objection(false))
	judged := s.Record
	s.work()
	s.must(s.restore(1, judged))
	require.Equal(t, []string{"summarise"}, s.jobsUntilWaiting())
	s.is("AWAITING_DIFF_APPROVAL")
	require.Equal(t, []string{"the reviewer says: a is wrong"}, s.GetRun().GetVerdict().GetRisks())
}

func TestFeedbackOnARunOfAnOlderFormatStartsANewConversation(t *testing.T) {
	s := atDiffGate(t)
	s.Conversation, s.Inherited = nil, &pb.Blob{Sha256: "forked"}
	s.must(s.feedback())
	s.is("EXECUTING")
	require.Empty(t, s.GetJob().GetResumes())
	require.Nil(t, s.GetInherited(), "its replay would undo later work")
	require.Equal(t, "typo", runs.Plan(s.GetRun()).GetFeedback()[0].GetText())
}
