package hooks

import (
	"regexp"
	"slices"
	"strings"
)

// maxSelected is how many names go into a runner's filter.
const maxSelected = 50

// Each pattern takes from a test's reported name the part by which its runner can choose it.
var (
	goTest     = regexp.MustCompile(`\.((?:Test|Example|Fuzz)\w*)(?:/|$)`)
	pythonTest = regexp.MustCompile(`^[\w.]+\.(\w+)(?:\[|$)`)
	nodeTest   = regexp.MustCompile(`.* > (.+)`)
	javaClass  = regexp.MustCompile(`^(?:[a-z]\w*\.)*([A-Z]\w*)[.$]`)

	notPlain = regexp.MustCompile(`[^\w ]`)
	maven    = regexp.MustCompile(`\bmvnw?\b`)
)

// Select gives the variables that ask a check's runner for only some tests, or to stop at the first failure.
// A runner may run more or fewer, or take no notice, so only its report says what ran.
func Select(check string, tests []string, stopEarly bool) (variables []string) {
	if stopEarly {
		variables = append(variables, "GREENLIGHT_STOP_EARLY=1")
	}
	if names := partsOf(tests, goTest); len(names) > 0 {
		variables = append(variables, "GREENLIGHT_GO_TESTS="+strings.Join(names, "|"))
	}
	if names := partsOf(tests, pythonTest); len(names) > 0 {
		variables = append(variables, "GREENLIGHT_PYTHON_TESTS="+strings.Join(names, " "))
	}
	if names := partsOf(tests, nodeTest); len(names) > 0 {
		variables = append(variables, "GREENLIGHT_NODE_TESTS="+strings.Join(names, "|"))
	}
	if names := partsOf(tests, javaClass); len(names) > 0 && maven.MatchString(check) {
		const mayFindNone = " -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false"
		variables = append(variables, "MAVEN_OPTS=$MAVEN_OPTS -Dtest="+strings.Join(names, ",")+mayFindNone)
	}
	return variables
}

// partsOf puts a dot for each character that a shell or a pattern could take for more than text.
func partsOf(tests []string, pattern *regexp.Regexp) (parts []string) {
	for _, name := range tests {
		match := pattern.FindStringSubmatch(name)
		if match == nil || len(parts) == maxSelected {
			continue
		}
		if part := notPlain.ReplaceAllString(match[1], "."); !slices.Contains(parts, part) {
			parts = append(parts, part)
		}
	}
	return parts
}
