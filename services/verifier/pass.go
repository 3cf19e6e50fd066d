package verifier

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"io"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/verifier/internal/report"
)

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

// results lists every test. A nil pass has none.
func (p *pass) results() *pb.TestResults {
	all := new(pb.TestResults)
	for i := 0; p.check(i).CheckResult != nil; i++ {
		unsteady := map[string]pb.TestStatus{}
		for _, name := range p.check(i).flaky {
			unsteady[name] = pb.TestStatus_TEST_STATUS_FLAKY
		}
		for _, test := range p.check(i).tests {
			all.Tests = append(all.Tests, &pb.TestResult{
				Check: uint32(i + 1), Name: test.Name, Status: cmp.Or(unsteady[test.Name], statuses[test.Status]),
				Family: strings.ToValidUTF8(p.check(i).family(test), ""),
			})
		}
	}
	return all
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

// weak reports whether only an exit code speaks for the check, or for one of its files.
func (c *check) weak() bool {
	return len(c.tests) == 0 || slices.ContainsFunc(c.tests, report.Test.Unnamed)
}

// read parses what each check stored, and notes the numbers and the failures in its result.
func read(ctx context.Context, b *bus.Bus, checks *pb.CheckRun) (*pass, error) {
	p := &pass{CheckRun: checks}
	for _, result := range checks.GetResults() {
		log, err := unpack(ctx, b, result.GetLog())
		if err != nil {
			return nil, err
		}
		junit, err := unpack(ctx, b, result.GetJunit())
		if err != nil {
			return nil, err
		}
		tests, err := report.Read(cancellable{ctx, log}, cancellable{ctx, junit})
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err != nil {
			result.Unreadable = err.Error()
		}
		p.checks = append(p.checks, newCheck(result, tests))
	}
	return p, nil
}

// A cancellable reader fails once its context has ended.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, c.ctx.Err()
	}
	return c.Reader.Read(p)
}

func unpack(ctx context.Context, b *bus.Bus, blob *pb.Blob) (io.Reader, error) {
	var packed bytes.Buffer
	if err := b.Get(ctx, blob, &packed); err != nil || blob == nil {
		return &packed, err
	}
	return gzip.NewReader(&packed)
}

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
