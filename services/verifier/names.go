package verifier

import (
	"regexp"
	"strings"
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
