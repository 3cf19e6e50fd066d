package verifier

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runners/report"
	"github.com/greenlight/greenlight/internal/runs"
)

const (
	fixed        = pb.TestChange_TEST_CHANGE_FIXED
	broken       = pb.TestChange_TEST_CHANGE_BROKEN
	stillFailing = pb.TestChange_TEST_CHANGE_STILL_FAILING
	tolerated    = pb.TestChange_TEST_CHANGE_TOLERATED
	flaky        = pb.TestChange_TEST_CHANGE_FLAKY
	added        = pb.TestChange_TEST_CHANGE_ADDED
	missing      = pb.TestChange_TEST_CHANGE_MISSING
	newlySkipped = pb.TestChange_TEST_CHANGE_NEWLY_SKIPPED
	addedSkipped = pb.TestChange_TEST_CHANGE_ADDED_BUT_SKIPPED
)

// A comparison is one pass held against the baseline.
type comparison struct {
	groups map[pb.TestChange][]string
	// faults say why the checks do not pass.
	faults []string
	// regressed is set if something that passed now fails, in a way that could be chance.
	regressed bool
	// namesMayVary is set if tests have gone and others have come, and that counts against the pass.
	namesMayVary bool
	// testsEvaded is set if a test that failed no longer runs, or a check no longer runs any.
	testsEvaded bool
	// excused are the checks that pass only because some of their failures are known.
	excused []*check
	// worse are tolerated tests that may now fail in more cases, or in other ones.
	worse []string
	// baseline has its tests under the names that they have in this pass.
	baseline pass

	// toleratesRed excuses the tests that failed at the baseline.
	toleratesRed bool
	// known reports whether a test's failure is excused by its name, and demanded whether it must pass.
	known, demanded func(name string) bool
}

func (c *comparison) note(change pb.TestChange, name string) {
	c.groups[change] = append(c.groups[change], name)
}

func (c *comparison) fault(format string, args ...any) {
	c.faults = append(c.faults, fmt.Sprintf(format, args...))
}

// lost are the tests of the baseline that no longer run.
func (c *comparison) lost() []string { return slices.Concat(c.groups[missing], c.groups[newlySkipped]) }

// compare holds a pass against the baseline. It also tolerates the tests that were seen to be flaky in another pass.
func compare(spec *pb.RunSpec, baseline, now *pass, seenFlaky ...string) *comparison {
	named := slices.DeleteFunc(slices.Clone(spec.GetKnownFailures()), func(pattern string) bool { return pattern == runs.AlreadyRed })
	known := matcher(named...)
	c := &comparison{
		groups:       map[pb.TestChange][]string{},
		toleratesRed: len(named) < len(spec.GetKnownFailures()),
		known:        func(name string) bool { return known(name) || slices.Contains(seenFlaky, name) },
		demanded:     matcher(spec.GetMustPass()...),
	}
	if failure := now.GetSetupFailure(); failure != "" {
		first, _, _ := strings.Cut(failure, "\n")
		c.fault("on the changed files, %s", first)
		return c
	}
	for i, command := range spec.GetChecks() {
		after := now.check(i)
		before := align(baseline.check(i), after)
		c.baseline.checks = append(c.baseline.checks, before)
		if after.CheckResult != nil {
			c.addCheck(before, after)
		} else if len(c.faults) == 0 {
			c.fault("`%s` did not run", command)
		}
	}
	return c
}

func (c *comparison) addCheck(before, after *check) {
	failing, excused := c.addTests(before, after)
	c.groups[flaky] = append(c.groups[flaky], after.flaky...)
	command := after.GetCommand()
	cutOff := after.GetTimedOut() || after.GetOutOfMemory()
	explained := excused+after.flakyFailures > 0 && !cutOff && endsAsExpected(before, after)
	switch {
	case len(failing) > 0 && after.GetExitCode() == 0 && !cutOff:
		c.fault("`%s` exited 0, but %s", command, failures(failing))
	case len(failing) > 0 && !cutOff:
		c.fault("`%s`: %s", command, failures(failing))
		// A tolerated test may have come back under another name.
		if c.toleratesRed && anyFailed(before.without(after)) && anyFailed(after.without(before)) {
			c.namesMayVary = true
		}
	case !after.passed() && !explained:
		c.fault("`%s` %s", command, runs.Ending(after.CheckResult))
		if before.passed() && !cutOff {
			c.regressed = true
		}
	case excused > 0 && after.GetPassed() == 0:
		c.fault("no test of `%s` passed, so it may have stopped at a known failure", command)
	case after.GetUnreadable() != "" && len(before.tests) > 0:
		c.fault("the tests of `%s` cannot be compared with the baseline's: %s", command, after.GetUnreadable())
	default:
		c.addMissing(before, after)
		if excused > 0 {
			c.excused = append(c.excused, after)
		}
	}
}

func anyFailed(tests []report.Test) bool {
	return slices.ContainsFunc(tests, func(test report.Test) bool { return test.Status == report.Failed })
}

// endsAsExpected reports whether tolerated tests can account for how a check ended. If they failed before, it must
// end as it did then. If they did not, they account for one failing command and no more.
func endsAsExpected(before, after *check) bool {
	if before.GetFailed() == 0 || before.passed() {
		failed := len(after.GetFailedParts())
		return failed == 0 || failed == 1 && after.GetExitCode() == 0
	}
	isNew := func(part *pb.FailedPart) bool {
		return !slices.ContainsFunc(before.GetFailedParts(), func(old *pb.FailedPart) bool { return proto.Equal(old, part) })
	}
	sameCode := after.GetExitCode() == 0 || after.GetExitCode() == before.GetExitCode()
	return sameCode && !slices.ContainsFunc(after.GetFailedParts(), isNew)
}

func failures(names []string) string {
	return fmt.Sprintf("%s failed: %s", prose.Count(len(names), "test"), runs.Names(names))
}
