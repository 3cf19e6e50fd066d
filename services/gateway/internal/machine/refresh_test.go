package machine_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// merged is work on a new base, with text conflicts in some paths.
func merged(base string, conflicts ...string) machine.Merged {
	work := machine.Merged{
		Source:   &pb.Source{Head: base, Base: base, Archive: &pb.Blob{Scope: base}},
		Upstream: &pb.Upstream{Branch: "refs/heads/main", Commit: base},
		Merge:    &pb.Merge{Actor: "person"},
		Changes:  &pb.Blob{Sha256: "merged"},
		Diff:     &pb.Diff{Tree: "merged", Files: []*pb.FileStat{{Path: "a"}}, Unresolved: conflicts},
	}
	for _, path := range conflicts {
		work.Merge.Conflicts = append(work.Merge.Conflicts, &pb.Conflict{Path: path})
	}
	return work
}

func (s *story) refreshOnto(base string, conflicts ...string) machine.Refresh {
	run := s.GetRun()
	return machine.Refresh{Merged: merged(base, conflicts...), Seen: run.GetUpdateTime(), AutoApprove: run.GetSpec().GetAutoApprove()}
}

// jobsUntilItWaits finishes jobs well, and names them.
func (s *story) jobsUntilItWaits() (kinds []pb.JobKind) {
	for s.GetJob() != nil {
		kinds = append(kinds, s.GetJob().GetKind())
		s.finish(s.good(s.GetJob().GetKind()))
	}
	return kinds
}

func planFor(paths ...string) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Plan{Plan: &pb.Plan{Steps: []*pb.Step{{Title: "Resolve", Paths: paths}}}}}
}

func (s *story) inspectedAs(change func(*pb.Diff)) {
	result := s.good(pb.JobKind_JOB_KIND_INSPECT)
	change(result.GetDiff())
	s.finish(result)
}

func waitingToBeRefreshed(t *testing.T) *story {
	s := begin(t, func(spec *pb.RunSpec) {
		spec.AutoApprove = pb.AutoApprove_AUTO_APPROVE_PLAN
		spec.Limits.MaxPlans, spec.Limits.MaxModelCalls = 5, 100
	})
	s.work()
	s.is("AWAITING_DIFF_APPROVAL")
	return s
}

var withNoModel = []pb.JobKind{
	pb.JobKind_JOB_KIND_PREPARE, pb.JobKind_JOB_KIND_INSPECT, pb.JobKind_JOB_KIND_CHECK, pb.JobKind_JOB_KIND_VERIFY,
}

func TestACleanMergeGetsANewBaselineANewApprovalAndNoModel(t *testing.T) {
	s := waitingToBeRefreshed(t)
	stale := s.GetRun().GetApproval().GetId()
	refresh := s.refreshOnto("new")
	s.must(refresh)
	require.Nil(t, s.GetRun().GetBaseline())
	require.Nil(t, s.GetRun().GetVerdict())
	require.Equal(t, withNoModel, s.jobsUntilItWaits())

	s.is("AWAITING_DIFF_APPROVAL")
	require.Equal(t, "2 tree2 OUTCOME_PASSED MAKER_MERGE plan 1", s.revisions()[1])
	require.Equal(t, "new", s.GetRun().GetRevisions()[1].GetBase())
	require.Error(t, s.try(machine.Answer{ApprovalID: stale, Answer: pb.Answer_ANSWER_APPROVE}))
	before := s.Record
	s.must(refresh)
	require.Same(t, before, s.Record, "a repeat changes nothing")
}

func TestAMergeOfWorkThatHasChangedSinceIsRefused(t *testing.T) {
	s := waitingToBeRefreshed(t)
	refresh := s.refreshOnto("new")
	s.answer(pb.Answer_ANSWER_REVISE)
	require.ErrorContains(t, s.try(refresh), "work can be refreshed at the diff gate")
	s.work()
	require.ErrorContains(t, s.try(refresh), "changed during the merge")
}

func TestAMergeThatFailsTheChecksGoesToThePlanner(t *testing.T) {
	waiting := waitingToBeRefreshed(t)
	waiting.must(waiting.refreshOnto("new"))
	delivered := &story{TestingT: t}
	run := &pb.Run{Id: "merge", Spec: waiting.GetRun().GetSpec(), Source: &pb.Source{Archive: &pb.Blob{Scope: "branch"}}}
	delivered.must(machine.CreateMerge{Create: machine.Create{Run: run}, Merged: merged("new")})
	for _, s := range []*story{waiting, delivered} {
		s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
		s.finish(verdict(pb.Outcome_OUTCOME_FAILED))
		s.is("PLANNING")
	}
}

func TestConflictsNeedAPlanThatCoversThemAndNoMarkerReachesTheChecks(t *testing.T) {
	s := waitingToBeRefreshed(t)
	s.must(s.refreshOnto("new", "a", "b"))
	s.workUntil(pb.JobKind_JOB_KIND_PLAN)
	require.Len(t, s.revisions(), 1)
	s.finish(planFor("a"))
	s.is("NEEDS_ATTENTION")
	require.ErrorContains(t, s.try(s.refreshOnto("newer")), "the conflicts of its last refresh come first: a, b")

	s.must(machine.Continue{})
	s.finish(planFor("a", "b"))
	s.workUntil(pb.JobKind_JOB_KIND_INSPECT)
	s.inspectedAs(func(diff *pb.Diff) { diff.Unresolved = []string{"b"} })
	s.is("PLANNING")
	require.Equal(t, "conflict markers are left in b", s.GetRun().GetPlans()[1].GetSetback())
	s.finish(planFor("b"))
	s.work()
	s.is("AWAITING_DIFF_APPROVAL")
	s.must(s.refreshOnto("newer"))
}

func TestASecondMergeDoesNotHideMarkersThatCameBack(t *testing.T) {
	s := waitingToBeRefreshed(t)
	s.must(s.refreshOnto("new", "a"))
	s.workUntil(pb.JobKind_JOB_KIND_PLAN)
	s.finish(planFor("a"))
	s.work()
	s.answer(pb.Answer_ANSWER_REVISE)
	s.workUntil(pb.JobKind_JOB_KIND_INSPECT)
	s.inspectedAs(func(diff *pb.Diff) { diff.Unresolved = []string{"a"} })
	s.finish(stopped(pb.Cause_CAUSE_BLOCKED))
	s.is("NEEDS_ATTENTION")
	require.ErrorContains(t, s.try(s.refreshOnto("newer")), "the conflict markers of its last refresh must go first: a")
}

func TestOnlyAPersonApprovesAConflictThatNobodyTouched(t *testing.T) {
	s := waitingToBeRefreshed(t)
	refresh := s.refreshOnto("new", "a")
	refresh.AutoApprove = pb.AutoApprove_AUTO_APPROVE_ALL
	s.must(refresh)
	s.workUntil(pb.JobKind_JOB_KIND_PLAN)
	s.finish(planFor("a"))
	s.workUntil(pb.JobKind_JOB_KIND_INSPECT)
	s.inspectedAs(func(diff *pb.Diff) { diff.UntouchedConflicts = []string{"a"} })
	s.work()
	s.is("AWAITING_DIFF_APPROVAL")
	require.Equal(t, []string{"these conflicted in the merge, and are as git left them: a"}, s.GetRun().GetVerdict().GetRisks())
}

func TestHalfAPlansWorkDoesNotReachTheDiffGateThroughAMerge(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_ALL))
	s.workUntil(pb.JobKind_JOB_KIND_EXECUTE)
	s.finish(executed(&pb.Execution{Interruption: &pb.Execution_Stop{Stop: &pb.Stop{Cause: pb.Cause_CAUSE_STUCK, Reason: "stuck"}}}))
	s.work()
	for _, base := range []string{"new", "newer"} {
		s.must(s.refreshOnto(base))
		require.Equal(t, withNoModel, s.jobsUntilItWaits())
		s.is("NEEDS_ATTENTION")
		require.Equal(t, "the work was merged and checked, but is not finished: stuck", s.GetRun().GetReason())
	}
	s.must(machine.Continue{})
	s.is("PLANNING")
	require.Empty(t, s.GetJob().GetResumes(), "the old conversation holds files of the old base")
}

func TestWorkThatFailedOnlyItsChecksCanPassOnANewBase(t *testing.T) {
	s := begin(t, func(spec *pb.RunSpec) { spec.AutoApprove, spec.Limits.MaxPlans = pb.AutoApprove_AUTO_APPROVE_PLAN, 1 })
	s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
	s.finish(verdict(pb.Outcome_OUTCOME_FAILED))
	s.is("NEEDS_ATTENTION")
	s.must(s.refreshOnto("new"))
	require.Contains(t, s.jobsUntilItWaits(), pb.JobKind_JOB_KIND_REVIEW, "no reviewer had read it")
	s.is("AWAITING_DIFF_APPROVAL")
}

func TestAMergeThatLeavesNoWorkSucceedsOnlyIfGitFoundItInTheBase(t *testing.T) {
	for state, conflicts := range map[string][]string{"SUCCEEDED": nil, "NEEDS_ATTENTION": {"a"}} {
		s := waitingToBeRefreshed(t)
		s.must(s.refreshOnto("new", conflicts...))
		if conflicts != nil {
			s.workUntil(pb.JobKind_JOB_KIND_PLAN)
			s.finish(planFor("a"))
		}
		s.workUntil(pb.JobKind_JOB_KIND_INSPECT)
		s.inspectedAs(func(diff *pb.Diff) { diff.Files = nil })
		s.work()
		s.is(state)
	}
}

func TestGoingBackBeforeAMergeRestoresItsBase(t *testing.T) {
	s := waitingToBeRefreshed(t)
	before := s.Record
	s.must(s.refreshOnto("new"))
	s.work()
	s.must(machine.Restore{Correction: machine.Correction{ApprovalID: s.GetRun().GetApproval().GetId()}, Revision: 1, Then: before})
	require.Nil(t, s.GetRun().GetMerge())
	s.must(s.refreshOnto("new"))
	s.is("PREPARING")
}
