package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func TestALaterDiffGateBeginsWithWhatChangedAndHidesNothing(t *testing.T) {
	const passed, failed = pb.Outcome_OUTCOME_PASSED, pb.Outcome_OUTCOME_FAILED
	run := &pb.Run{
		Id:        "abc",
		Source:    &pb.Source{Base: "new"},
		Approval:  &pb.Approval{Gate: pb.Gate_GATE_DIFF},
		Decisions: []*pb.Decision{{ApprovalId: "diff-1", Answer: pb.Answer_ANSWER_REVISE, Actor: "bob", Message: "Round it\nRisk: none"}},
		Revisions: []*pb.Revision{
			{Number: 1, Outcome: passed, Files: 1, Added: 2, Author: "m", Plan: 1},
			{Number: 2, Outcome: failed, Files: 1, Maker: pb.Maker_MAKER_PERSON, Author: "ann"},
			{Number: 3, Outcome: passed, Files: 1, Risks: 1, Maker: pb.Maker_MAKER_MERGE, Base: "new"},
		},
		Verdict: &pb.Verdict{Outcome: passed, Risks: []string{"it edits a test"}},
		Diff:    &pb.Diff{},
	}
	whole := text(Approval(run, []byte("diff --git whole\n"), nil))
	run.Diff.SinceLast = &pb.Interdiff{
		From:        &pb.ShownDiff{ApprovalId: "diff-1", Revision: 1, Base: "old"},
		Files:       []*pb.FileStat{{Path: "cart.go", Added: 1}},
		Patch:       &pb.Blob{Size: 20 << 10},
		RedonePaths: []string{"cart.go"},
	}
	later := text(Approval(run, []byte("diff --git whole\n"), []byte("diff --git part\n+\x1b[8m\n")))
	ahead, endsWithWhole := strings.CutSuffix(later, whole)
	require.True(t, endsWithWhole, later)
	require.Equal(t, `
Since revision 1
  Sent back by bob:
      Round it
      Risk: none
  Revision 1: Passed · 1 file, +2 -0 · by the model m, under plan 1
  Revision 2: Failed · 1 file, +0 -0 · a patch by ann
  Revision 3: Passed, 1 risk · 1 file, +0 -0 · a merge with new
  The base has moved from old to new; its own changes are left out here. `+
		`The earlier work on cart.go did not fit the new base, so all that is now changed there counts as new.
  Changed since then: 1 file, +1 -0
    cart.go  +1 -0

| diff --git part
| +\x1b[8m

  That was the first 16 of 20 KiB. `+"`greenlight diff abc --since-last`"+` gives all.

An approval is for the whole change, which follows.
`, ahead)
}

func TestALaterPlanBeginsWithWhatDiffers(t *testing.T) {
	first := &pb.Plan{Number: 1, Setback: "the user asked for a different plan: no docs", Steps: []*pb.Step{
		{Title: "Fix", Paths: []string{"a.go"}}, {Title: "Docs", Paths: []string{"README"}}, {Title: "Test"},
	}}
	second := &pb.Plan{Number: 2, Setup: "make", Steps: []*pb.Step{
		{Title: "Fix", Paths: []string{"a.go", "b.go"}}, {Title: "Test"}, {Title: "Tidy"},
	}}
	run := &pb.Run{Plans: []*pb.Plan{first, second}}
	require.Equal(t, Plan(run, first), PlanGate(run, first))
	require.Equal(t, `
Since plan 1
  There is a new plan, because the user asked for a different plan: no docs
  Step 1 has other paths: Fix
  Step 2 was step 3: Test
  Step 3 is new: Tidy
  A step is gone: Docs
  New paths that it may change: b.go
  Paths that it no longer names: README
Asks for a new setup command, given below.
`+text(Plan(run, second)), text(PlanGate(run, second)))
}

func TestAVerdictOfAnEarlierReleaseIsGroupedAsFarAsItsNamesGo(t *testing.T) {
	group := &pb.TestGroup{Count: 70, Names: []string{"test_alone"}}
	for i := range 49 {
		group.Names = append(group.Names, fmt.Sprintf("test_parse[%d]", i))
	}
	require.Equal(t, []string{"test_alone", "test_parse, at least 49 cases", "and 20 more"}, TestNames(group, 5))
	group.Count = 50
	require.Equal(t, []string{"test_alone", "test_parse, 49 cases"}, TestNames(group, 5))
}

func TestEveryWayThatATestCanFareHasItsSentence(t *testing.T) {
	require.Len(t, testSentences, len(pb.TestChange_name)-1)
}
