package machine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func (s *story) revisions() (lines []string) {
	for _, r := range s.GetRun().GetRevisions() {
		lines = append(lines, fmt.Sprint(r.GetNumber(), " ", r.GetTree(), " ", r.GetOutcome(), " ", r.GetMaker(), " plan ", r.GetPlan()))
	}
	return lines
}

func TestEachJudgedVersionOfTheWorkIsARevision(t *testing.T) {
	s := begin(t, auto(pb.AutoApprove_AUTO_APPROVE_PLAN))
	s.workUntil(pb.JobKind_JOB_KIND_VERIFY)
	s.finish(verdict(pb.Outcome_OUTCOME_FAILED))
	s.work()
	s.answer(pb.Answer_ANSWER_REVISE)
	s.work()
	require.Equal(t, []string{
		"1 tree1 OUTCOME_FAILED MAKER_MODEL plan 1",
		"2 tree2 OUTCOME_PASSED MAKER_MODEL plan 2",
		"3 tree3 OUTCOME_PASSED MAKER_MODEL plan 3",
	}, s.revisions())
}

func TestOfSeveralAttemptsOnlyTheChosenOneIsARevision(t *testing.T) {
	s := race(t, 2, nil)
	s.play(1, 9, course{})
	s.play(2, 3, course{})
	require.Equal(t, []string{"1 2 OUTCOME_PASSED MAKER_MODEL plan 1"}, s.revisions())
}

func verification(spec *pb.RunSpec) { spec.Kind = pb.RunKind_RUN_KIND_VERIFY }

func TestAVerificationHasNoPlanNoGateAndNoModel(t *testing.T) {
	for outcome, state := range map[pb.Outcome]string{
		pb.Outcome_OUTCOME_PASSED:        "SUCCEEDED",
		pb.Outcome_OUTCOME_CHANGED_TESTS: "SUCCEEDED",
		pb.Outcome_OUTCOME_FAILED:        "FAILED",
		pb.Outcome_OUTCOME_UNSPECIFIED:   "FAILED",
	} {
		s := begin(t, verification)
		for _, kind := range []pb.JobKind{pb.JobKind_JOB_KIND_PREPARE, pb.JobKind_JOB_KIND_INSPECT, pb.JobKind_JOB_KIND_CHECK} {
			require.Equal(t, kind, s.GetJob().GetKind())
			s.finish(s.good(kind))
		}
		s.finish(verdict(outcome))
		s.is(state)
		require.Equal(t, []string{fmt.Sprint("1 tree1 ", outcome, " MAKER_PERSON plan 0")}, s.revisions())
		require.Empty(t, s.GetRun().GetBranch())
	}
}

func TestAVerificationOfAPatchThatBreaksTheRulesFails(t *testing.T) {
	s := begin(t, verification)
	s.workUntil(pb.JobKind_JOB_KIND_INSPECT)
	s.finish(executed(&pb.Execution{Interruption: &pb.Execution_Replan{Replan: "a is outside the approved plan"}}))
	s.is("FAILED")
	require.Equal(t, pb.Cause_CAUSE_PATCH, s.GetRun().GetCause())
	require.Nil(t, s.GetRun().GetVerdict())
}
