package verifier

import (
	"fmt"
	"slices"
	"strings"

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
	// dodged is set if a test that failed no longer runs, or a check no longer runs any.
	dodged bool
	// excused are the checks that pass only because some of their failures are known.
	excused []*check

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

func compare(spec *pb.RunSpec, baseline, now *pass) *comparison {
	named := slices.DeleteFunc(slices.Clone(spec.GetKnownFailures()), func(pattern string) bool { return pattern == alreadyRed })
	c := &comparison{
		groups: map[pb.TestChange][]string{}, toleratesRed: len(named) < len(spec.GetKnownFailures()),
		known: matcher(named...), demanded: matcher(spec.GetMustPass()...),
	}
	if failure := now.GetSetupFailure(); failure != "" {
		first, _, _ := strings.Cut(failure, "\n")
		c.fault("on the changed files, %s", first)
		return c
	}
	for i, command := range spec.GetChecks() {
		if after := now.check(i); after.CheckResult != nil {
			c.addCheck(baseline.check(i), after)
		} else if len(c.faults) == 0 {
			c.fault("`%s` did not run", command)
		}
	}
	return c
}

func (c *comparison) addCheck(before, after *check) {
	failing, excused := c.addTests(before, after)
	c.groups[flaky] = append(c.groups[flaky], after.flaky...)
	command, cutOff := after.GetCommand(), after.GetTimedOut() || after.GetOutOfMemory()
	// Tolerated tests explain a red exit, unless it differs from the one that they gave before.
	explained := excused+len(after.flaky) > 0 && !cutOff && (before.GetFailed() == 0 || before.passed() || before.GetExitCode() == after.GetExitCode())
	switch {
	case len(failing) > 0 && after.passed():
		c.fault("`%s` exited 0, but %s", command, failures(failing))
	case len(failing) > 0 && !cutOff:
		c.fault("`%s`: %s", command, failures(failing))
	case !after.passed() && !explained:
		c.fault("`%s` %s", command, runs.Ending(after.CheckResult))
		c.regressed = c.regressed || before.passed() && !cutOff
	case excused > 0 && after.GetPassed() == 0:
		c.fault("no test of `%s` passed, so it may have stopped at a known failure", command)
	case after.GetUnreadable() != "" && len(before.tests) > 0:
		c.fault("the tests of `%s` cannot be compared with the baseline's: %s", command, after.GetUnreadable())
	default:
		if c.addLosses(before, after); excused > 0 {
			c.excused = append(c.excused, after)
		}
	}
}

func failures(names []string) string {
	return fmt.Sprintf("%s failed: %s", prose.Count(len(names), "test"), runs.Names(names))
}

// addTests sorts the tests that were reported. It returns those whose failure counts, and how many are excused.
func (c *comparison) addTests(before, after *check) (failing []string, excused int) {
	for _, test := range after.tests {
		switch name, was := test.Name, before.status[test.Name]; {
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
		case !c.demanded(name) && (c.known(name) || was == report.Failed && c.toleratesRed):
			c.note(tolerated, name)
			excused++
		case was == report.Failed:
			c.note(stillFailing, name)
			failing = append(failing, name)
		default:
			c.note(broken, name)
			failing, c.regressed = append(failing, name), c.regressed || was == report.Passed && !after.GetTimedOut()
		}
	}
	return failing, excused
}

// addLosses finds the tests that are gone. After a failure many never start, so it is only for a check that passed.
func (c *comparison) addLosses(before, after *check) {
	newCases, families := map[string]int{}, map[string]bool{}
	var newTests []string
	for _, test := range after.tests {
		if test.Status == report.Skipped || test.Unnamed() {
			continue
		}
		if families[test.Family] = test.Family != ""; before.status[test.Name] == 0 {
			newCases[test.Family]++
			newTests = append(newTests, test.Name)
		}
	}
	ranNone := after.ran() == 0
	for _, test := range before.tests {
		switch {
		case after.status[test.Name] != 0 || test.Status == report.Skipped:
		case test.Suite && loads(test, after, newTests):
			c.note(fixed, test.Name)
		case test.Status == report.Passed && test.Family != "" && newCases[test.Family] > 0:
			newCases[test.Family]-- // a case named after a time, a folder or an address
			c.groups[added] = dropOne(c.groups[added], test.Family)
		default:
			c.note(missing, test.Name)
			// A case that is named after data goes when that data is corrected. A person can tell.
			renamed := !test.Suite && (families[test.Family] || len(newTests) > 0)
			c.dodged = c.dodged || test.Status == report.Failed && !renamed || ranNone
		}
	}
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

func dropOne(names []string, prefix string) []string {
	for i, name := range slices.Backward(names) {
		if strings.HasPrefix(name, prefix) {
			return slices.Delete(names, i, i+1)
		}
	}
	return names
}

// unmet says which of the tests that must pass did not.
func unmet(spec *pb.RunSpec, now *pass) (faults []string) {
	for _, pattern := range spec.GetMustPass() {
		matches, counts := matcher(pattern), map[report.Status]int{}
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

// withRerun merges two passes on the same files. A test of the baseline that failed in only one of them is flaky.
func withRerun(spec *pb.RunSpec, baseline, first, second *pass) *pass {
	if second.GetSetupFailure() != "" {
		return first
	}
	merged, demanded := &pass{CheckRun: second.CheckRun}, matcher(spec.GetMustPass()...)
	for i, again := range second.checks {
		once, tests := first.check(i), slices.Clone(again.tests)
		var unsteady []string
		for j, test := range tests {
			if other := once.status[test.Name]; other == test.Status || other != report.Failed && other != report.Passed || test.Status == report.Skipped {
				continue
			}
			if tests[j].Status = report.Failed; baseline.check(i).status[test.Name] != 0 && !demanded(test.Name) {
				tests[j].Status, unsteady = report.Passed, append(unsteady, test.Name)
			}
		}
		if once.CheckResult != nil && !once.passed() && again.passed() && len(unsteady) == 0 {
			unsteady = []string{"`" + again.GetCommand() + "`"}
		}
		c := newCheck(again.CheckResult, tests)
		c.flaky, merged.checks = unsteady, append(merged.checks, c)
	}
	return merged
}
