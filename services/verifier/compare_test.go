package verifier

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runners/report"
	"github.com/greenlight/greenlight/internal/tree"
)

// passOf makes a run of `pytest` from its result, and its tests as "+passed" and "-failed".
func passOf(result *pb.CheckResult, marked ...string) *pass {
	var tests []report.Test
	for _, name := range marked {
		status := report.Passed
		if name[0] == '-' {
			status = report.Failed
		}
		tests = append(tests, report.Test{Name: name[1:], Status: status})
	}
	result.Command = "pytest"
	return &pass{CheckRun: &pb.CheckRun{}, checks: []*check{newCheck(result, tests)}}
}

func exited(code int32) *pb.CheckResult { return &pb.CheckResult{ExitCode: code} }

func TestAFlakyTestThatPassedExplainsNoRedExit(t *testing.T) {
	spec := &pb.RunSpec{Checks: []string{"pytest && lint"}}
	baseline := passOf(exited(0), "+a")
	merged := withRerun(spec, baseline, passOf(exited(1), "-a"), passOf(exited(1), "+a"))
	require.NotEmpty(t, compare(spec, baseline, merged).faults)

	merged = withRerun(spec, baseline, passOf(exited(1), "-a"), passOf(exited(0), "+a"))
	require.Empty(t, compare(spec, baseline, merged).faults)
}

func TestAFlakyTestExcusesOnlyItself(t *testing.T) {
	spec := &pb.RunSpec{Checks: []string{"pytest"}}
	c := compare(spec, passOf(exited(0), "+sums", "+sums > twice"), passOf(exited(1), "+sums", "-sums > twice"), "sums")
	require.Equal(t, []string{"sums > twice"}, c.groups[broken])
}

func TestAKnownFailureDoesNotHideAFallInCoverage(t *testing.T) {
	spec := &pb.RunSpec{Checks: []string{"pytest"}, KnownFailures: []string{"baseline"}}
	work := &pb.CheckResult{ExitCode: 1, Output: "FAIL Required test coverage of 90% not reached. Total coverage: 71.00%"}
	e := &evaluation{spec: spec, base: tree.NewView(&tree.Archive{}, nil), passes: map[pb.Purpose]*pass{
		pb.Purpose_PURPOSE_BASELINE: passOf(exited(1), "+a", "-b"), pb.Purpose_PURPOSE_WORK: passOf(work, "+a", "-b"),
	}}
	require.Equal(t, []string{"`pytest` now also fails for too little coverage"}, e.judge().GetRisks())
}

func TestAFailingCaseWithOtherDataIsAnotherTest(t *testing.T) {
	spec := &pb.RunSpec{Checks: []string{"pytest"}}
	c := compare(spec, passOf(exited(1), "-costs 1500", "+on 2026-01-01"), passOf(exited(0), "+costs 1600", "+on 2026-01-02"))
	require.Equal(t, []string{"costs 1500"}, c.lost())
}

func TestNoPieceOfALongLineHidesTheRestOfAFileFromTheReviewer(t *testing.T) {
	patch := parts{size: 200}
	_, err := patch.Write([]byte("diff --git a/a b/a\n+" + strings.Repeat("x", 99) + "GIT binary patch\n+the rest\n"))
	require.NoError(t, err)
	require.Contains(t, string(patch.all[len(patch.all)-1]), "+the rest")
}

func TestAFailureThatACheckMayExpectIsARiskOnlyIfItIsNew(t *testing.T) {
	doubting := func(mayBeExpected bool) *check {
		part := &pb.FailedPart{Command: "shop --bad", ExitCode: 2, MayBeExpected: mayBeExpected}
		return passOf(&pb.CheckResult{DoubtfulParts: []*pb.FailedPart{part}}, "+a").check(0)
	}
	e := &evaluation{spec: &pb.RunSpec{}, base: tree.NewView(&tree.Archive{}, nil)}
	require.Empty(t, e.unknowns(doubting(true), doubting(true)))
	require.Len(t, e.unknowns(doubting(false), doubting(false)), 1)
	require.Len(t, e.unknowns(passOf(exited(0), "+a").check(0), doubting(true)), 1)
}
