package verifier

import (
	"cmp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runners/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxFailures is how many of a check's failures its result keeps, with their messages.
const maxFailures = 20

// A pass is one run of the checks, with their tests read.
type pass struct {
	*pb.CheckRun
	checks []*check
}

// A check is one command's result. The zero value is one that did not run.
type check struct {
	*pb.CheckResult
	tests  []report.Test
	status map[string]report.Status
	// flaky are tests that failed here and passed in another run of the same files.
	flaky []string
	// flakyFailures is how many of them failed in the run whose exit code this is.
	flakyFailures int
	// varying are the names that the other run did not have.
	varying map[string]bool
}

// check gives one that did not run for an index that the pass lacks.
func (p *pass) check(i int) *check {
	if p == nil || i >= len(p.checks) {
		return &check{}
	}
	return p.checks[i]
}

var statuses = map[report.Status]pb.TestStatus{
	report.Passed:  pb.TestStatus_TEST_STATUS_PASSED,
	report.Failed:  pb.TestStatus_TEST_STATUS_FAILED,
	report.Skipped: pb.TestStatus_TEST_STATUS_SKIPPED,
}

// all gives the checks that ran. A nil pass has none.
func (p *pass) all() []*check {
	if p == nil {
		return nil
	}
	return p.checks
}

// results lists every test.
func (p *pass) results() *pb.TestResults {
	results := new(pb.TestResults)
	for i, c := range p.all() {
		unsteady := map[string]pb.TestStatus{}
		for _, name := range c.flaky {
			unsteady[name] = pb.TestStatus_TEST_STATUS_FLAKY
		}
		for _, test := range c.tests {
			results.Tests = append(results.Tests, &pb.TestResult{
				Check:  uint32(i + 1),
				Name:   test.Name,
				Status: cmp.Or(unsteady[test.Name], statuses[test.Status]),
				Family: strings.ToValidUTF8(c.family(test), ""),
			})
		}
	}
	return results
}

func (c *check) passed() bool { return c.CheckResult != nil && runs.Passed(c.CheckResult) }

// ran counts the tests that passed or failed, and are tests.
func (c *check) ran() (n int) {
	for _, test := range c.tests {
		if test.Status != report.Skipped && !test.Suite {
			n++
		}
	}
	return n
}

// onlyExitCode reports whether only an exit code speaks for the check, or for one of its files.
func (c *check) onlyExitCode() bool {
	return len(c.tests) == 0 || slices.ContainsFunc(c.tests, report.Test.Unnamed)
}

// newCheck also notes the numbers of the tests, and the first failures, in the result.
func newCheck(result *pb.CheckResult, tests []report.Test) *check {
	c := &check{CheckResult: result, tests: tests, status: make(map[string]report.Status, len(tests))}
	result.Passed, result.Failed, result.Skipped, result.Failures = 0, 0, 0, nil
	for _, test := range tests {
		c.status[test.Name] = test.Status
		switch test.Status {
		case report.Passed:
			result.Passed++
		case report.Skipped:
			result.Skipped++
		case report.Failed:
			result.Failed++
			if len(result.GetFailures()) < maxFailures {
				result.Failures = append(result.Failures, &pb.Failure{Name: test.Name, Message: test.Message})
			}
		}
	}
	return c
}
