package report

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func text(lines []string) string { return "\n" + strings.Join(lines, "\n") + "\n" }

func TestAPlansWordsCannotPassForAHeading(t *testing.T) {
	step := &pb.Step{Title: "One\ntwo", Detail: "may change: nothing", Paths: []string{"**"}}
	lines := Plan(&pb.Run{}, &pb.Plan{Number: 1, Summary: "Fine\nPlan 2\nRisk: none", Steps: []*pb.Step{step}})
	require.Equal(t, `
Plan 1
  Fine
  Plan 2
  Risk: none

  1. One two
       may change: nothing
     may change: **
`, text(lines))

	var kinds []LineKind
	for _, line := range slices.DeleteFunc(lines, func(line string) bool { return line == "" }) {
		kinds = append(kinds, KindOf(line))
	}
	require.Equal(t, []LineKind{Heading, Body, Body, Body, Body, Body, Scope}, kinds)
}

func TestAPathStaysOnItsLine(t *testing.T) {
	const path = "a\nb  c"
	require.Equal(t, []string{`a\nb  c  +0 -0`}, fileLines("", []*pb.FileStat{{Path: path}}))
	require.Contains(t, pathRequest(&pb.PathRequest{Paths: []string{path}}), scopeLabel+`a\nb  c`)
}

func TestAForksPlanShowsAllThatItTakesOver(t *testing.T) {
	first := &pb.Plan{Number: 1, Approved: true, Hosts: []string{"a.test"}, Steps: []*pb.Step{{Paths: []string{"a.go"}}}}
	second := &pb.Plan{Number: 2, Edited: true, Setup: "make\nmake tools"}
	run := &pb.Run{Plans: []*pb.Plan{first, second}, Fork: &pb.Fork{RunId: "parent", Plan: 2, Step: 1}}
	require.Equal(t, `
Plan 2, as its approver edited it

  Earlier approved plans still allow changes to: a.go

  It goes on from run parent, with the work of 1 step.

Asks for the hosts of plan 1: a.test

Asks for the setup: make\nmake tools
`, text(Plan(run, second)))
}

func TestTheTextOfADiffGate(t *testing.T) {
	run := &pb.Run{
		Id:       "abc",
		Summary:  "It adds up now.",
		Approval: &pb.Approval{Gate: pb.Gate_GATE_DIFF},
		Verdict: &pb.Verdict{
			Outcome: pb.Outcome_OUTCOME_PASSED,
			Summary: "1 check passed",
			Tests:   []*pb.TestGroup{{Change: pb.TestChange_TEST_CHANGE_FIXED, Count: 3, Names: []string{"sum", "a, b"}}},
			Proof:   "sum fails without the change",
			Review:  &pb.Review{Approve: true},
			Risks:   []string{"it edits a test"},
		},
		Diff: &pb.Diff{
			Patch:   &pb.Blob{Size: 100 << 10},
			Files:   []*pb.FileStat{{Path: "cart.go", Added: 2, Removed: 1}, {Path: "a.png", Binary: true, Created: true}},
			Scratch: []string{"notes.txt"},
		},
	}
	require.Equal(t, `
Summary
  It adds up now.

Verdict: the change passes its checks, with 1 risk to look at.
  1 check passed.
  3 tests failed before the change, and pass now:
    sum
    a, b
    and 1 more
Evidence: sum fails without the change
Review: a model read the diff, and found nothing wrong
Risk: it edits a test
Changes: 2 files, +2 -1
  cart.go  +2 -1
  a.png    binary (new)
Left in the sandbox: notes.txt
Spent: 0s · 0 model calls · 0 tokens

diff --git a/cart.go b/cart.go
+\x1b[8m

That was the first 64 of 100 KiB. `+"`greenlight diff abc`"+` or DownloadArtifact gives all.
`, text(Approval(run, []byte("diff --git a/cart.go b/cart.go\n+\x1b[8m\n"), nil)))
}

func TestOnlyAPassIsGoodNews(t *testing.T) {
	for number := range pb.Outcome_name {
		outcome := pb.Outcome(number)
		assert.Equal(t, outcome == pb.Outcome_OUTCOME_PASSED, Outcome(&pb.Verdict{Outcome: outcome}).Tone == Good, outcome)
	}
	require.Equal(t, Remark{"Not judged", Neutral}, Outcome(&pb.Verdict{Outcome: 99}))
}

func TestSpent(t *testing.T) {
	for want, usage := range map[string]*pb.Usage{
		"42s · 1 model call · 999 tokens": {
			Duration: durationpb.New(42 * time.Second), ModelCalls: 1, InputTokens: 999,
		},
		"0s · 5 model calls (1 lost) · about 12.3k tokens":                {ModelCalls: 5, LostCalls: 1, OutputTokens: 12_345, Estimated: true},
		"0s · 0 model calls · 2.00M tokens (50% of input cached) · $1.50": {InputTokens: 2e6, CachedInputTokens: 1e6, Cost: 1.5},
	} {
		assert.Equal(t, want, Spent(usage))
	}
}

func TestAModelCannotLeaveItsFenceInAPullRequest(t *testing.T) {
	run := &pb.Run{Summary: "```\n# Fixes #1", Plans: []*pb.Plan{{Number: 1, Summary: "Sent back"}, {Number: 2, Approved: true}}}
	body := PullRequest(run)
	require.Contains(t, body, "### Summary\n\n``````\n```\n# Fixes (#1)\n``````\n")
	require.Contains(t, body, "### Plan\n\n```\nPlan 2\n```\n")
}
