package verifier

import (
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runners/report"
)

// withRerun merges two passes on the same files. A test of the baseline that failed in only one of them is flaky.
func withRerun(spec *pb.RunSpec, baseline, first, second *pass) *pass {
	if second.GetSetupFailure() != "" {
		return first
	}
	merged := &pass{CheckRun: second.CheckRun}
	demanded := matcher(spec.GetMustPass()...)
	for i, again := range second.checks {
		mayFlake := func(name string) bool { return baseline.check(i).status[name] != report.Absent && !demanded(name) }
		merged.checks = append(merged.checks, mergeCheck(first.check(i), again, mayFlake))
	}
	return merged
}

// mergeCheck gives the second run of a check, with what the first adds to it.
func mergeCheck(once, again *check, mayFlake func(name string) bool) *check {
	tests := slices.Clone(again.tests)
	var unsteady []string
	failedAgain := 0
	for i, test := range tests {
		other := once.status[test.Name]
		if other == test.Status || other == report.Absent || other == report.Skipped || test.Status == report.Skipped {
			continue
		}
		if !mayFlake(test.Name) {
			tests[i].Status = report.Failed
			continue
		}
		tests[i].Status = report.Passed
		unsteady = append(unsteady, test.Name)
		if test.Status == report.Failed {
			failedAgain++
		}
	}
	vanished := once.without(again)
	failureVanished := anyFailed(vanished) && again.GetFailed() < once.GetFailed()
	turnedGreen := once.CheckResult != nil && !once.passed() && again.passed()
	if len(unsteady) == 0 && (turnedGreen || failureVanished) {
		unsteady = []string{"`" + again.GetCommand() + "`"}
	}

	merged := newCheck(again.CheckResult, tests)
	merged.flaky, merged.flakyFailures = unsteady, failedAgain
	if len(vanished) > 0 {
		merged.varying = map[string]bool{}
		for _, test := range again.without(once) {
			merged.varying[test.Name] = true
		}
	}
	return merged
}
