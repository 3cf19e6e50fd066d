package verifier

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runners/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// evidence says what failed without the change and passes with it.
func (e *evaluation) evidence(work *pass, c *comparison) string {
	turnedGreen := slices.Clone(c.groups[fixed])
	var passAnyway []string
	if len(turnedGreen) > 1 { // they are named just above
		turnedGreen = []string{fmt.Sprintf("the %d fixed tests", len(turnedGreen))}
	}
	if len(c.groups[added]) > 0 && len(e.split.Tests) > 0 {
		without := work
		if !slices.EqualFunc(e.split.OnlyTests, e.changes, tree.Same) {
			without = e.passOn(pb.Purpose_PURPOSE_NEW_TESTS, e.split.OnlyTests)
		}
		failedBefore, passedBefore := classifyNewTests(&c.baseline, work, without)
		turnedGreen = append(turnedGreen, failedBefore...)
		passAnyway = passedBefore
	}
	var findings, unnamed []string
	if len(turnedGreen) > 0 {
		findings = append(findings, "the tests that fail without the change and pass with it are "+runs.Names(turnedGreen))
	}
	for i, now := range work.checks {
		if now.onlyExitCode() {
			unnamed = append(unnamed, "`"+now.GetCommand()+"`")
			if !e.baseline().check(i).passed() {
				findings = append(findings, fmt.Sprintf("`%s` fails without the change and passes with it", now.GetCommand()))
			}
		}
	}
	if len(findings) == 0 {
		findings = []string{"no test went from failing to passing, so the checks give no evidence for the change"}
	}
	if len(passAnyway) > 0 {
		findings = append(findings, "new tests that pass without the change too: "+runs.Names(passAnyway))
	}
	if len(unnamed) > 0 {
		findings = append(findings, fmt.Sprintf("weaker for %s, which named no tests, or none in some file, "+
			"so only the exit code counts", strings.Join(unnamed, ", ")))
	}
	return strings.Join(findings, "; ")
}

// classifyNewTests tells the new tests by how they fare without the change. One that cannot even load there fails.
func classifyNewTests(baseline, work, without *pass) (failed, passed []string) {
	for i, now := range work.checks {
		before := without.check(i)
		for _, test := range now.tests {
			isNew := test.Status == report.Passed && !test.Unnamed() && baseline.check(i).status[test.Name] == report.Absent
			if !isNew || before.CheckResult == nil {
				continue
			}
			was := before.status[test.Name]
			switch {
			case was == report.Passed:
				passed = append(passed, test.Name)
			case was == report.Failed || was == report.Absent && !before.passed():
				failed = append(failed, test.Name)
			}
		}
	}
	return failed, passed
}
