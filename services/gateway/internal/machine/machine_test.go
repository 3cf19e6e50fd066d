package machine_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// A story drives one run, playing the workers' part.
type story struct {
	require.TestingT
	*pb.Record
	trees int
}

func begin(t require.TestingT, change func(*pb.RunSpec)) *story {
	spec := &pb.RunSpec{
		Kind: pb.RunKind_RUN_KIND_CHANGE, Branch: "work", Checks: []string{"test"}, Environment: &pb.Environment{Image: "image"},
		Limits: &pb.Limits{MaxPlans: 2, MaxModelCalls: 10, MaxTokens: 1000, MaxTime: durationpb.New(time.Hour)},
	}
	if change != nil {
		change(spec)
	}
	s := &story{TestingT: t}
	s.must(machine.Create{Run: &pb.Run{Id: "run", Spec: spec}})
	return s
}

func (s *story) try(in machine.Input) error {
	next, err := machine.Decide(s.Record, in, time.Unix(1e9, 0))
	if next != nil {
		s.Record = next
	}
	return err
}

func (s *story) must(in machine.Input) { require.NoError(s, s.try(in)) }

func (s *story) finish(result *pb.JobResult) {
	s.must(machine.Finished{Job: s.GetJob(), Result: result})
}

func (s *story) answer(answer pb.Answer) {
	s.must(machine.Answer{ApprovalID: s.GetRun().GetApproval().GetId(), Answer: answer, Comment: "my words", Actor: "person"})
}

// good is the result of a job that went well.
func (s *story) good(kind pb.JobKind) *pb.JobResult {
	result := &pb.JobResult{Usage: &pb.Usage{ModelCalls: 1}}
	switch kind {
	case pb.JobKind_JOB_KIND_PLAN:
		step := &pb.Step{Title: "Fix", Paths: []string{fmt.Sprint("planned", s.GetJobs())}}
		result.Value = &pb.JobResult_Plan{Plan: &pb.Plan{Approved: true, Steps: []*pb.Step{step}}}
	case pb.JobKind_JOB_KIND_EXECUTE:
		result = executed(&pb.Execution{})
	case pb.JobKind_JOB_KIND_INSPECT:
		s.trees++
		result.Value = &pb.JobResult_Diff{Diff: &pb.Diff{Tree: fmt.Sprint("tree", s.trees), Files: []*pb.FileStat{{Path: "a"}}}}
	case pb.JobKind_JOB_KIND_VERIFY:
		result = verdict(pb.Outcome_OUTCOME_PASSED)
	case pb.JobKind_JOB_KIND_SUMMARISE:
		result.Value = &pb.JobResult_Summary{Summary: "Fixed."}
	case pb.JobKind_JOB_KIND_DELIVER:
		result.Value = &pb.JobResult_Delivery{Delivery: &pb.Delivery{Commit: "commit"}}
	case pb.JobKind_JOB_KIND_REVIEW:
		result.Value = &pb.JobResult_Review{Review: &pb.Review{Approve: true}}
	default:
		purpose := append(s.GetJob().GetOrders(), nil)[0].GetPurpose()
		result.Value = checked(&pb.CheckRun{Purpose: purpose, Tree: s.GetRun().GetDiff().GetTree()}).GetValue()
	}
	return result
}

func checked(pass *pb.CheckRun) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Checks{Checks: &pb.Checks{Runs: []*pb.CheckRun{pass}}}}
}

func ordered(purpose pb.Purpose) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Judgement{Judgement: &pb.Judgement{Orders: []*pb.Order{{Purpose: purpose}}}}}
}

func executed(execution *pb.Execution) *pb.JobResult {
	execution.Conversation = []string{"earlier"}
	return &pb.JobResult{Value: &pb.JobResult_Execution{Execution: execution}}
}

func verdict(outcome pb.Outcome, risks ...string) *pb.JobResult {
	return &pb.JobResult{Value: &pb.JobResult_Judgement{Judgement: &pb.Judgement{Verdict: &pb.Verdict{Outcome: outcome, Risks: risks}}}}
}

func stopped(cause pb.Cause) *pb.JobResult {
	return &pb.JobResult{Usage: &pb.Usage{ModelCalls: 9}, Value: &pb.JobResult_Stop{Stop: &pb.Stop{Cause: cause, Reason: "stopped"}}}
}

// workUntil finishes jobs well until one of this kind is queued, or none is.
func (s *story) workUntil(kind pb.JobKind) {
	for s.GetJob() != nil && s.GetJob().GetKind() != kind {
		s.finish(s.good(s.GetJob().GetKind()))
	}
}

func (s *story) work() { s.workUntil(pb.JobKind_JOB_KIND_UNSPECIFIED) }

func (s *story) is(state string) {
	require.Equal(s, "RUN_STATE_"+state, s.GetRun().GetState().String(), s.GetRun().GetReason())
}

func auto(level pb.AutoApprove) func(*pb.RunSpec) {
	return func(spec *pb.RunSpec) { spec.AutoApprove = level }
}

func TestBothGatesWaitForAPerson(t *testing.T) {
	s := begin(t, nil)
	for _, state := range []string{"AWAITING_PLAN_APPROVAL", "AWAITING_DIFF_APPROVAL"} {
		s.work()
		s.is(state)
		s.answer(pb.Answer_ANSWER_APPROVE)
	}
	s.work()
	s.is("SUCCEEDED")
	require.Equal(t, "work", s.GetRun().GetBranch())
	require.Equal(t, "tree1", s.GetRun().GetDecisions()[1].GetDigest())
}

func TestARepeatedAnswerIsHarmlessAndAStaleOneFails(t *testing.T) {
	s := begin(t, nil)
	s.work()
	first := machine.Answer{ApprovalID: s.GetRun().GetApproval().GetId(), Answer: pb.Answer_ANSWER_REVISE, Comment: "smaller"}
	s.must(first)
	require.Contains(t, s.GetJob().GetNote(), "smaller")
	s.work()
	before := s.Record
	s.must(first)
	approve := func(id string) error { return s.try(machine.Answer{ApprovalID: id, Answer: pb.Answer_ANSWER_APPROVE}) }
	require.ErrorContains(t, approve(first.ApprovalID), "already answered with revise")
	require.ErrorContains(t, approve("plan-0"), "not the approval that waits")
	require.Same(t, before, s.Record)
}

func TestAutoApproval(t *testing.T) {
	passed := verdict(pb.Outcome_OUTCOME_PASSED)
	risky := verdict(pb.Outcome_OUTCOME_PASSED, "risk")
	unverified := verdict(pb.Outcome_OUTCOME_UNVERIFIED)
	for _, c := range []struct {
		level   pb.AutoApprove
		verdict *pb.JobResult
		state   string
	}{
		{pb.AutoApprove_AUTO_APPROVE_PLAN, passed, "AWAITING_DIFF_APPROVAL"},
		{pb.AutoApprove_AUTO_APPROVE_SAFE, passed, "DELIVERING"},
		{pb.AutoApprove_AUTO_APPROVE_SAFE, risky, "AWAITING_DIFF_APPROVAL"},
		{pb.AutoApprove_AUTO_APPROVE_SAFE, unverified, "AWAITING_DIFF_APPROVAL"},
		{pb.AutoApprove_AUTO_APPROVE_ALL, risky, "DELIVERING"},
		{pb.AutoApprove_AUTO_APPROVE_ALL, verdict(pb.Outcome_OUTCOME_CHANGED_TESTS), "AWAITING_DIFF_APPROVAL"},
		{pb.AutoApprove_AUTO_APPROVE_ALL, verdict(pb.Outcome_OUTCOME_FAILED), "PLANNING"},
	} {
		s := begin(t, auto(c.level))
		s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
		s.finish(c.verdict)
		if s.GetJob().GetKind() == pb.JobKind_JOB_KIND_REVIEW {
			s.workUntil(pb.JobKind_JOB_KIND_DELIVER)
		}
		s.is(c.state)
	}
}

func TestThePlanLimitKeepsTheWorkAndContinueRaisesIt(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_ALL))
	for range 2 {
		s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
		s.finish(verdict(pb.Outcome_OUTCOME_FAILED))
	}
	s.is("NEEDS_ATTENTION")
	require.Equal(t, pb.Cause_CAUSE_PLAN_LIMIT, s.GetRun().GetCause())
	require.Equal(t, "tree2", s.GetRun().GetDiff().GetTree())
	require.ErrorContains(t, s.try(machine.Continue{Limits: &pb.Limits{MaxPlans: 2}}), "above the 2 already used")
	s.must(machine.Continue{})
	s.is("PLANNING")
	require.EqualValues(t, 4, s.GetRun().GetSpec().GetLimits().GetMaxPlans())
}

func TestAJobCarriesTheBudgetThatIsLeft(t *testing.T) {
	s := begin(t, nil)
	s.workUntil(pb.JobKind_JOB_KIND_PLAN)
	require.EqualValues(t, 9, s.GetJob().GetBudget().GetMaxModelCalls())
	job := s.GetJob().GetId()
	s.finish(stopped(pb.Cause_CAUSE_BUDGET))
	s.must(machine.Continue{Limits: &pb.Limits{MaxModelCalls: 15}})
	require.EqualValues(t, 5, s.GetJob().GetBudget().GetMaxModelCalls())
	require.Equal(t, []string{job}, s.GetJob().GetResumes())
}

func TestARequestForPathsCostsNoPlan(t *testing.T) {
	s := begin(t, nil)
	s.work()
	s.answer(pb.Answer_ANSWER_APPROVE)
	for _, answer := range []pb.Answer{pb.Answer_ANSWER_REVISE, pb.Answer_ANSWER_APPROVE} {
		request := &pb.PathRequest{Paths: []string{answer.String()}}
		s.finish(executed(&pb.Execution{Interruption: &pb.Execution_Request{Request: request}}))
		s.work()
		s.is("AWAITING_PLAN_APPROVAL")
		s.answer(answer)
		require.Equal(t, []string{"earlier"}, s.GetJob().GetResumes())
	}
	require.Len(t, s.GetRun().GetPlans(), 1)
	require.Equal(t, []string{"ANSWER_APPROVE"}, s.GetRun().GetPlans()[0].GetAddedPaths())
}

func TestACancelledJobsSpendIsCountedOnce(t *testing.T) {
	s := begin(t, nil)
	job := s.GetJob()
	s.must(machine.Cancel{})
	s.must(machine.Finished{Job: job, Result: s.good(job.GetKind())})
	for range 2 {
		s.must(machine.Settled{Job: job, Usage: &pb.Usage{ModelCalls: 3}})
	}
	s.is("CANCELLED")
	require.EqualValues(t, 3, s.GetRun().GetUsage().GetModelCalls())
}

func TestACheckOfAnotherTreeIsNoEvidence(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_ALL))
	s.workUntil(pb.JobKind_JOB_KIND_CHECK)
	s.finish(checked(&pb.CheckRun{Purpose: pb.Purpose_PURPOSE_WORK, Tree: "other"}))
	s.is("NEEDS_ATTENTION")
}

func TestAPassCanBeOrderedOnlyOnce(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_ALL))
	for _, state := range []string{"VERIFYING", "NEEDS_ATTENTION"} {
		s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
		s.finish(ordered(pb.Purpose_PURPOSE_RERUN))
		s.is(state)
	}
}

func TestAnApprovalPastItsTimeCannotBeGiven(t *testing.T) {
	s := begin(t, func(spec *pb.RunSpec) { spec.Limits.ApprovalTimeout = durationpb.New(time.Hour) })
	s.work()
	s.must(machine.Expire{})
	s.is("AWAITING_PLAN_APPROVAL")
	late := s.GetRun().GetApproval().GetExpireTime().AsTime()
	approval := machine.Answer{ApprovalID: s.GetRun().GetApproval().GetId(), Answer: pb.Answer_ANSWER_APPROVE}
	_, err := machine.Decide(s.Record, approval, late)
	require.ErrorContains(t, err, "the approval has expired")
}

func TestAnEditedPlanIsTheOneThatBinds(t *testing.T) {
	s := begin(t, nil)
	s.work()
	shown := s.GetRun().GetApproval()
	plain := machine.Answer{ApprovalID: shown.GetId(), Answer: pb.Answer_ANSWER_APPROVE}
	edit := plain
	edit.Edited = &pb.Plan{Steps: []*pb.Step{{Title: "Mine", Paths: []string{"mine"}}}, AddedPaths: []string{"smuggled"}}
	for range 2 {
		s.must(edit)
	}
	require.Equal(t, tree.Scope{"mine"}, tree.ScopeOf(s.GetRun()))
	require.NotEqual(t, shown.GetDigest(), s.GetRun().GetDecisions()[0].GetDigest())
	require.ErrorContains(t, s.try(plain), "already answered")
}

func TestAResultInTheNameOfAnotherKindOfJobIsIgnored(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_ALL))
	s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
	before := s.Record
	forged := &pb.Job{Id: s.GetJob().GetId(), Number: s.GetJob().GetNumber(), Kind: pb.JobKind_JOB_KIND_EXECUTE}
	s.must(machine.Finished{Job: forged, Result: verdict(pb.Outcome_OUTCOME_PASSED)})
	require.Same(t, before, s.Record)
}
