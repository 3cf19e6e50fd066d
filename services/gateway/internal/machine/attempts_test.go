package machine_test

import (
	"cmp"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// race takes a run to where its attempts have begun.
func race(t *testing.T, attempts uint32, change func(*pb.RunSpec)) *story {
	s := begin(t, func(spec *pb.RunSpec) {
		spec.Attempts = attempts
		spec.Limits.MaxModelCalls = 92
		if change != nil {
			change(spec)
		}
	})
	for s.GetJob() != nil {
		s.finish(s.good(s.GetJob().GetKind()))
	}
	if s.GetRun().GetApproval() != nil {
		s.answer(pb.Answer_ANSWER_APPROVE)
	}
	return s
}

// A course is the results of an attempt that are not the good ones.
type course map[pb.JobKind]*pb.JobResult

// play takes an attempt to its end. Its tree is its number.
func (s *story) play(number, lines uint32, c course) {
	for len(s.GetLanes()) > 0 && s.GetLanes()[number-1].GetEnding() == nil {
		alone := &story{Record: runs.InLane(s.Record, s.GetLanes()[number-1])}
		kind := alone.GetJob().GetKind()
		result := cmp.Or(c[kind], alone.good(kind))
		if execution := result.GetExecution(); execution != nil {
			execution.Changed = lines > 0
		}
		if diff := result.GetDiff(); diff != nil {
			diff.Tree = fmt.Sprint(number)
			diff.Files[0].Added = lines
			if lines == 0 {
				diff.Files = nil
			}
		}
		delete(c, kind)
		s.must(machine.Finished{Job: alone.GetJob(), Result: result})
	}
}

func TestTheBestAttemptIsKept(t *testing.T) {
	judged := func(outcome pb.Outcome, risks ...string) course {
		return course{pb.JobKind_JOB_KIND_VERIFY: verdict(outcome, risks...)}
	}
	passes := func(n uint32) course {
		c := judged(pb.Outcome_OUTCOME_FAILED)
		c[pb.JobKind_JOB_KIND_VERIFY].GetJudgement().Verdict.Checks = &pb.CheckRun{Results: []*pb.CheckResult{{ExitCode: 1, Passed: n}}}
		return c
	}
	// Best first. Each is smaller than those that beat it on other grounds.
	order := []struct {
		name   string
		lines  uint32
		course course
		then   pb.RunState
	}{
		{"passed, small", 90, nil, pb.RunState_RUN_STATE_VERIFYING},
		{"passed", 91, nil, pb.RunState_RUN_STATE_VERIFYING},
		{"risky", 80, judged(pb.Outcome_OUTCOME_PASSED, "a risk"), pb.RunState_RUN_STATE_VERIFYING},
		{"not reviewed", 75, course{pb.JobKind_JOB_KIND_REVIEW: stopped(pb.Cause_CAUSE_BUDGET)}, pb.RunState_RUN_STATE_VERIFYING},
		{
			"sent back",
			70,
			course{pb.JobKind_JOB_KIND_REVIEW: {Value: &pb.JobResult_Review{Review: &pb.Review{}}}},
			pb.RunState_RUN_STATE_PLANNING,
		},
		{"changed tests", 60, judged(pb.Outcome_OUTCOME_CHANGED_TESTS), pb.RunState_RUN_STATE_VERIFYING},
		{"asks for paths", 50, course{pb.JobKind_JOB_KIND_EXECUTE: asksForPaths()}, pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL},
		{"out of its share", 55, course{pb.JobKind_JOB_KIND_EXECUTE: halted(pb.Cause_CAUSE_BUDGET)}, pb.RunState_RUN_STATE_EXECUTING},
		{"nearly right", 40, passes(2), pb.RunState_RUN_STATE_PLANNING},
		{"does not compile", 30, passes(0), pb.RunState_RUN_STATE_PLANNING},
		{"blocked", 1, course{pb.JobKind_JOB_KIND_EXECUTE: halted(pb.Cause_CAUSE_BLOCKED)}, pb.RunState_RUN_STATE_NEEDS_ATTENTION},
		{"did nothing", 0, nil, pb.RunState_RUN_STATE_VERIFYING},
		{"blocked at once", 0, course{pb.JobKind_JOB_KIND_EXECUTE: halted(pb.Cause_CAUSE_BLOCKED)}, 0},
	}
	for i, better := range order {
		for _, worse := range order[i+1:] {
			for _, number := range []uint32{1, 2} {
				s := race(t, 2, nil)
				s.play(number, better.lines, maps.Clone(better.course))
				s.play(3-number, worse.lines, maps.Clone(worse.course))
				run := s.GetRun()
				require.True(t, run.GetAttempts()[number-1].GetChosen() && !run.GetAttempts()[2-number].GetChosen(), "%s against %s", better.name,
					worse.name)
				require.Equal(t, fmt.Sprint(number), run.GetDiff().GetTree())
				require.Equal(t, better.then, run.GetState(), better.name)
			}
		}
	}
}

func halted(cause pb.Cause) *pb.JobResult {
	return executed(&pb.Execution{Interruption: &pb.Execution_Stop{Stop: &pb.Stop{Cause: cause}}})
}

func asksForPaths() *pb.JobResult {
	return executed(&pb.Execution{Interruption: &pb.Execution_Request{Request: &pb.PathRequest{Paths: []string{"more"}}}})
}

func TestAttemptsShareTheBudget(t *testing.T) {
	s := race(t, 3, nil)
	for _, job := range runs.Jobs(s.Record) {
		require.EqualValues(t, 30, job.GetBudget().GetMaxModelCalls())
		require.Equal(t, 20*time.Minute, job.GetBudget().GetMaxTime().AsDuration())
	}
	for number := range uint32(3) {
		s.play(number+1, 1, course{pb.JobKind_JOB_KIND_EXECUTE: stopped(pb.Cause_CAUSE_BUDGET)})
	}
	require.EqualValues(t, 2+3*9, s.GetRun().GetUsage().GetModelCalls())
	require.Equal(t, []string{"3-execute-1"}, s.GetJob().GetResumes(), "the one that is kept gets what the others left")
	require.EqualValues(t, 92-29, s.GetJob().GetBudget().GetMaxModelCalls())

	require.Len(t, race(t, 3, func(spec *pb.RunSpec) { spec.Limits.MaxModelCalls = 4 }).GetLanes(), 2,
		"no attempt starts without a call to make")
}

func TestAnAttemptGoesOnPastAGateThatOpensByItself(t *testing.T) {
	s := race(t, 2, func(spec *pb.RunSpec) { spec.AutoApprove = pb.AutoApprove_AUTO_APPROVE_PLAN })
	s.play(1, 9, nil)
	s.play(2, 1, course{pb.JobKind_JOB_KIND_EXECUTE: asksForPaths()})
	require.Equal(t, "2", s.GetRun().GetDiff().GetTree())
	require.Equal(t, []string{"more"}, runs.Plan(s.GetRun()).GetAddedPaths())
	require.Len(t, s.GetRun().GetDecisions(), 2)
}

func TestACancelStopsAndCountsEveryAttempt(t *testing.T) {
	s := race(t, 3, nil)
	s.play(2, 1, nil)
	first, third := s.GetLanes()[0].GetJob(), s.GetLanes()[2].GetJob()
	require.ErrorIs(t, s.try(machine.Settled{Job: first}), machine.ErrEarly)
	s.must(machine.Cancel{})
	before := s.GetRun().GetUsage().GetModelCalls()
	for _, job := range []*pb.Job{first, first, third} {
		require.NotEmpty(t, s.GetCancelled())
		s.must(machine.Settled{Job: job, Usage: &pb.Usage{ModelCalls: 5}})
	}
	require.Empty(t, s.GetCancelled())
	require.Equal(t, before+10, s.GetRun().GetUsage().GetModelCalls())
	require.EqualValues(t, 5, s.GetRun().GetAttempts()[2].GetUsage().GetModelCalls())
}
