package prove

import (
	"bytes"
	"regexp"

	workerv1 "github.com/greenlight/greenlight/gen/greenlight/worker/v1"
	"github.com/greenlight/greenlight/internal/runners/report"
	"github.com/greenlight/greenlight/services/executor/internal/check"
)

// maxSuspects is how many failed tests are looked at. The reports keep the messages of more than that.
const maxSuspects = 20

var (
	// missesCode matches how a language that has no compiler says what a compiler would: a name or a parameter is not there.
	missesCode = regexp.MustCompile(`(?m)^(E +| *error: ['"]?| *Uncaught )?(` +
		`(Name|UnboundLocal|Import|ModuleNotFound|Syntax|Indentation|Tab|Reference)Error\b` +
		`|AttributeError: (module|type object|<|'[^N']|'N[^o]|'No[^n])` +
		`|TypeError: .*(unexpected keyword argument|positional arguments?\b|required keyword-only|instantiate abstract class)` +
		`|(TypeError.*: )?.* is not (a function|a constructor|defined)\b` +
		`|.*Cannot find (module|package)|.*does not provide an export|.*error TS\d+` +
		`|java\.lang\.(NoSuch(Method|Field)Error|NoClassDefFoundError|ClassNotFoundException|AbstractMethodError)` +
		`|.*Unresolved compilation problem|Couldn't compile the test` +
		// A test that runs or builds the program quotes these anywhere in its message.
		`|.*((Name|Import|ModuleNotFound|Reference)Error: |\.go:\d+:\d+: |error\[E\d+\]))`)
	// lints matches the name of a test that only runs a linter or a formatter.
	lints = regexp.MustCompile(`(?i)(^|[.> :/])(test_?)?` +
		`(flake-?8|mypy(-status)?|ruff(::format)?|black|isort|pylint|pep8|pycodestyle|eslint|prettier|gofmt|govet|rustfmt|clippy|lint)$`)
	assertion = regexp.MustCompile(`(?m)^(Exception in thread "main" java\.lang\.|# +)?AssertionError\b`)
)

func (o *observation) readTests(planned *workerv1.ProofCheck, result *check.Capture, unsteady map[string]bool) {
	tests, err := report.Read(bytes.NewReader(result.Log), bytes.NewReader(result.JUnit))
	if err != nil {
		o.outcome = unclear
		return
	}
	passing := map[string]bool{}
	for _, name := range planned.GetPassing() {
		passing[name] = true
	}
	var harmless, failures int
	for _, test := range tests {
		switch {
		case test.Suite:
		case test.Status == report.Passed:
			o.passed[test.Name] = true
			harmless++
		case test.Status != report.Failed || !passing[test.Name]:
		case unsteady[test.Name]:
			harmless++
		default:
			failures++
			if failures <= maxSuspects && !missesCode.MatchString(test.Message) && !lints.MatchString(test.Name) {
				o.failed = append(o.failed, test.Name)
			}
		}
	}
	allRan := harmless >= len(passing)
	o.complete = o.complete && allRan
	switch {
	case len(o.failed) > 0:
		o.outcome = caught
	case failures > 0, failed(result) && !allRan && (o.only == nil || harmless == 0):
		o.outcome = unviable
	}
}

// readExit takes a check that names no tests. Only a failed assertion shows that it was a test that failed.
func (o *observation) readExit(planned *workerv1.ProofCheck, result *check.Capture, unsteady map[string]bool) {
	name := "`" + planned.GetCommand() + "`"
	switch {
	case !failed(result):
		o.passed[name] = true
	case missesCode.Match(result.Log):
		o.outcome = unviable
	case assertion.Match(result.Log) && !unsteady[name]:
		o.outcome, o.failed = caught, []string{name}
	default:
		o.outcome = unclear
	}
}
