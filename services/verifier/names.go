package verifier

import (
	"fmt"
	"regexp"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runners/report"
)

var (
	separators = regexp.MustCompile(`[^\pL\pN_*]+`)
	pythonFile = regexp.MustCompile(`\.py(::|$)`)
)

// words spells a test's name in one way, so that tests/test_a.py::test_b is tests.test_a.test_b.
func words(name string) string {
	name = pythonFile.ReplaceAllString(name, " ")
	name = separators.ReplaceAllString(name, " ")
	return " " + strings.TrimSpace(name) + " "
}

// matcher reports whether a name has the words of any pattern, whole and in a row.
func matcher(patterns ...string) func(name string) bool {
	var alternatives []string
	for _, pattern := range patterns {
		alternatives = append(alternatives, strings.ReplaceAll(words(pattern), "*", ".*"))
	}
	if alternatives == nil {
		return func(string) bool { return false }
	}
	compiled := regexp.MustCompile(strings.Join(alternatives, "|"))
	return func(name string) bool { return compiled.MatchString(words(name)) }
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
