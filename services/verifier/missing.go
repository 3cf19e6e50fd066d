package verifier

import (
	"slices"
	"strings"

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
