package report

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func atDiffGate(patch ...string) *pb.Run {
	text := slices.Concat([]string{"Summary", "  ``` @everyone", "diff --git a/a b/a"}, patch)
	return &pb.Run{Id: "run", Approval: &pb.Approval{Id: "diff-1", Gate: pb.Gate_GATE_DIFF, Text: text}, Verdict: &pb.Verdict{}}
}

func TestAGatesCommentKeepsTheWorkInsideFences(t *testing.T) {
	comment := ThreadStatus(atDiffGate("+```", "+/merge", "+Fixes #1"), "")
	require.Contains(t, comment, "``````\nSummary\n  ``` @everyone\n``````\n")
	require.Contains(t, comment, "``````diff\ndiff --git a/a b/a\n+```\n+/merge\n+Fixes #1\n``````\n")
	require.Contains(t, comment, "\n/greenlight approve diff-1\n")
}

func TestAGatesCommentSaysWhatItLeavesOut(t *testing.T) {
	long := ThreadStatus(atDiffGate(slices.Repeat([]string{"+" + strings.Repeat("é", 50)}, 1000)...), "")
	require.Contains(t, long, "That is only the start")
	require.Less(t, len(long), maxGateComment+1000)

	run := atDiffGate("+the password")
	run.Verdict.MayHoldSecret = true
	require.NotContains(t, ThreadStatus(run, ""), "the password")
	require.Contains(t, ThreadStatus(run, ""), "may hold a secret")
}

func TestASecretThatWasTakenOutIsNotShownAtTheNextGate(t *testing.T) {
	run := atDiffGate("+clean")
	run.Approval.Text = slices.Insert(run.GetApproval().GetText(), 0, quoteLabel+"-the password")
	require.NotContains(t, ThreadStatus(run, ""), "the password")
	require.Contains(t, ThreadStatus(run, ""), "+clean")
}

func TestARunThatWasCancelledBeforeItsPushClaimsNoCommit(t *testing.T) {
	run := &pb.Run{
		State:    pb.RunState_RUN_STATE_CANCELLED,
		Reason:   "cancelled by ann",
		FollowUp: &pb.FollowUp{RunId: "first"},
		Delivery: &pb.Delivery{Commit: "abc"},
	}
	require.Contains(t, ThreadStatus(run, ""), "cancelled by ann")
	require.NotContains(t, ThreadStatus(run, ""), "added the commit")
}
