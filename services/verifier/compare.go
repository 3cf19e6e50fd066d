package verifier

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/verifier/internal/report"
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
	// mayVary is set if tests have gone and others have come, and that counts against the pass.
	mayVary bool
	// dodged is set if a test that failed no longer runs, or a check no longer runs any.
	dodged bool
	// excused are the checks that pass only because some of their failures are known.
	excused []*check
	// worse are tolerated tests that may now fail in more cases, or in other ones.
	worse []string
	// baseline has its tests under the names that they have in this pass.
	baseline pass

	toleratesRed    bool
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

// compare also tolerates the tests that were seen to be flaky in another pass.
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
		c.mayVary = c.mayVary || c.toleratesRed && anyFailed(before.without(after)) && anyFailed(after.without(before))
	case !after.passed() && !explained:
		c.fault("`%s` %s", command, runs.Ending(after.CheckResult))
		c.regressed = c.regressed || before.passed() && !cutOff
	case excused > 0 && after.GetPassed() == 0:
		c.fault("no test of `%s` passed, so it may have stopped at a known failure", command)
	case after.GetUnreadable() != "" && len(before.tests) > 0:
		c.fault("the tests of `%s` cannot be compared with the baseline's: %s", command, after.GetUnreadable())
	default:
		c.addLosses(before, after)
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

// addTests sorts the tests that were reported. It returns those whose failure counts, and how many are excused.
func (c *comparison) addTests(before, after *check) (failing []string, excused int) {
	red := map[string]report.Test{}
	for _, test := range before.tests {
		if test.Status == report.Failed {
			red[test.Name] = test
		}
	}
	for _, test := range after.tests {
		name, was := test.Name, before.status[test.Name]
		switch {
		case test.Status == report.Skipped && was == 0:
			c.note(addedSkipped, name)
		case test.Status == report.Skipped && was != report.Skipped:
			c.note(newlySkipped, name)
			c.dodged = c.dodged || was == report.Failed
		case test.Unnamed():
		case test.Status == report.Passed && was == report.Failed:
			c.note(fixed, name)
		case test.Status == report.Passed && was != report.Passed:
			c.note(added, name)
		case test.Status != report.Failed:
		case was == report.Failed && c.toleratesRed && !c.known(name) && failsMore(red[name], test):
			c.note(broken, name)
			failing = append(failing, name)
		case !c.demanded(name) && (c.known(name) || was == report.Failed && c.toleratesRed):
			c.note(tolerated, name)
			excused++
			if was == report.Failed && failsOtherwise(red[name], test) {
				c.worse = append(c.worse, name)
			}
		case was == report.Failed:
			c.note(stillFailing, name)
			failing = append(failing, name)
		default:
			c.note(broken, name)
			failing = append(failing, name)
			if was == report.Passed && !after.GetTimedOut() {
				c.regressed = true
			}
		}
	}
	return failing, excused
}

// failsMore reports whether more cases fail under one name than did.
func failsMore(before, now report.Test) bool { return now.Failures > max(1, before.Failures) }

// failsOtherwise reports whether some case that fails under one name may have passed before.
func failsOtherwise(before, now report.Test) bool {
	failed := map[string]bool{}
	for _, label := range before.Cases {
		failed[withoutStamps(label)] = true
	}
	isNew := func(label string) bool { return !failed[withoutStamps(label)] }
	return failsMore(before, now) || now.Logged > before.Logged || slices.ContainsFunc(now.Cases, isNew)
}

// addLosses finds the tests that are gone. After a failure many never start, so it is only for a check that passed.
func (c *comparison) addLosses(before, after *check) {
	newCases, families := map[string][]string{}, map[string]bool{}
	var newTests []string
	for _, test := range after.tests {
		if test.Status == report.Skipped || test.Unnamed() {
			continue
		}
		families[test.Family] = test.Family != ""
		if before.status[test.Name] == 0 {
			newCases[test.Family] = append(newCases[test.Family], test.Name)
			newTests = append(newTests, test.Name)
		}
	}
	ranNone := after.ran() == 0
	replacements := map[string]bool{}
	for _, test := range before.tests {
		switch {
		case after.status[test.Name] != 0 || test.Status == report.Skipped:
		case test.Suite && loads(test, after, newTests):
			c.note(fixed, test.Name)
		case test.Status == report.Passed && test.Family != "" && len(newCases[test.Family]) > 0:
			cases := newCases[test.Family] // one of them is this case, named after a time, a folder or an address
			replacements[cases[len(cases)-1]] = true
			newCases[test.Family] = cases[:len(cases)-1]
		default:
			c.note(missing, test.Name)
			// A case that is named after data goes when that data is corrected. A person can tell.
			renamed := !test.Suite && (families[test.Family] || len(newTests) > 0)
			c.dodged = c.dodged || test.Status == report.Failed && !renamed || ranNone
			c.mayVary = c.mayVary || !test.Suite && len(newTests) > 0
		}
	}
	c.groups[added] = slices.DeleteFunc(c.groups[added], func(name string) bool { return replacements[name] })
}

// loads reports whether the tests of a file or package that could not run now do.
func loads(suite report.Test, after *check, newTests []string) bool {
	if suite.Prefix == "" {
		return len(newTests) > 0
	}
	return slices.ContainsFunc(after.tests, func(test report.Test) bool {
		return test.Status != report.Skipped && strings.HasPrefix(test.Name, suite.Prefix)
	})
}

// unmet says which of the tests that must pass did not.
func unmet(spec *pb.RunSpec, now *pass) (faults []string) {
	for _, pattern := range spec.GetMustPass() {
		matches := matcher(pattern)
		counts := map[report.Status]int{}
		for _, c := range now.checks {
			for _, test := range c.tests {
				if matches(test.Name) && !test.Unnamed() {
					counts[test.Status]++
				}
			}
		}
		if len(counts) == 0 {
			faults = append(faults, fmt.Sprintf("%s must pass, and no test of that name ran", pattern))
		} else if counts[report.Failed]+counts[report.Skipped] > 0 {
			faults = append(faults, fmt.Sprintf("%s must pass, and failed or was skipped", pattern))
		}
	}
	return faults
}
