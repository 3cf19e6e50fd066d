package verifier

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runners/report"
)

// addMissing finds the tests that are gone. After a failure many never start, so it is only for a check that passed.
func (c *comparison) addMissing(before, after *check) {
	newCases, families := map[string][]string{}, map[string]bool{}
	var newTests []string
	for _, test := range after.tests {
		if test.Status == report.Skipped || test.Unnamed() {
			continue
		}
		families[test.Family] = test.Family != ""
		if before.status[test.Name] == report.Absent {
			newCases[test.Family] = append(newCases[test.Family], test.Name)
			newTests = append(newTests, test.Name)
		}
	}
	ranNone := after.ran() == 0
	replacements := map[string]bool{}
	for _, test := range before.tests {
		switch {
		case after.status[test.Name] != report.Absent || test.Status == report.Skipped:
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
			if ranNone || test.Status == report.Failed && !renamed {
				c.testsEvaded = true
			}
			if !test.Suite && len(newTests) > 0 {
				c.namesMayVary = true
			}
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

// unmetMustPass says which of the tests that must pass did not.
func unmetMustPass(spec *pb.RunSpec, now *pass) (faults []string) {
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
