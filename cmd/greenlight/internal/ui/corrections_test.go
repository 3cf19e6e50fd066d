package ui

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestKnownFailuresAreSuggestedOnlyIfNothingBroke(t *testing.T) {
	verdict := &pb.Verdict{
		Outcome: pb.Outcome_OUTCOME_FAILED,
		Tests:   []*pb.TestGroup{{Change: pb.TestChange_TEST_CHANGE_STILL_FAILING}},
	}
	run := &pb.Run{State: pb.RunState_RUN_STATE_NEEDS_ATTENTION, Verdict: verdict}
	require.Contains(t, strings.Join(correctionHints(run), "\n"), "--known-failures")

	run.Spec = &pb.RunSpec{MustPass: []string{"test_refund"}}
	require.Empty(t, correctionHints(run), "no flag excuses a test that must pass")

	run.Spec = nil
	verdict.Tests = append(verdict.Tests, &pb.TestGroup{Change: pb.TestChange_TEST_CHANGE_BROKEN})
	require.Empty(t, correctionHints(run))
}
