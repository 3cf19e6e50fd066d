package verifier

import (
	"fmt"
	"regexp"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runners/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/uncommitted"
	"github.com/greenlight/greenlight/services/verifier/internal/harness"
)

var (
	// loneRunner matches a command that ends with its only runner, one that goes on after a failure.
	loneRunner = regexp.MustCompile(`^(cd \S+ && )?(\w+=\S* +)*([\w-]+ run |npx |\S*python[\d.]* -m )?` +
		`(\S*pytest|unittest|go test|cargo test[^&;|\n]* --no-fail-fast|node --test|jest|vitest|mocha)( ([^&;|\n]|>&)*)?\s*$`)
	failFast      = regexp.MustCompile(`\s(-[qvs]*[xbf][qvs]*|--?(exitfirst|maxfail|sw|stepwise|bail|failfast))\b`)
	saysItStopped = regexp.MustCompile(`(?m)! (stopping after|Interrupted|_pytest.outcomes.Exit)|^panic: `)
	// lacksCoverage matches a runner that fails for want of coverage, with the exit code that a failed test gives too.
	lacksCoverage = regexp.MustCompile(`(?i)required test coverage .* not reached|coverage failure|threshold .*not met` +
		`|does not meet .*threshold`)
	// namesItsTests matches the runners that name their tests unless something ends them first.
	namesItsTests = regexp.MustCompile(`(^|[\s/])(pytest|unittest|jest|vitest|mocha)(\s|$)`)
)

// doubts are the risks in how the checks passed.
func (e *evaluation) doubts(work *pass, c *comparison) (risks []string) {
	if names := c.groups[flaky]; len(names) > 0 {
		risks = append(risks, flakyRisk+runs.Names(names))
	}
	if names := c.groups[addedSkipped]; len(names) > 0 {
		risks = append(risks, "new tests skip themselves: "+runs.Names(names))
	}
	if len(c.worse) > 0 {
		risks = append(risks, worseRisk+runs.Names(c.worse))
	}
	for _, now := range c.excused {
		if e.mayHaveStopped(now) {
			const risk = "`%s` may have stopped at a known failure, before its other tests or commands ran"
			risks = append(risks, fmt.Sprintf(risk, now.GetCommand()))
		}
	}
	for i, now := range work.checks {
		risks = append(risks, e.unknowns(e.baseline().check(i), now)...)
	}
	if e.baseline().GetCutShort() {
		risks = append(risks, "the baseline was cut short, so tests may be gone unseen")
	}
	return risks
}

// The risks that the pass with the tests as they were can show too.
const (
	flakyRisk = "failed once and passed once: "
	worseRisk = "a known failure may now fail in other cases too: "
)

// mayHaveStopped reports whether a known failure may have kept the rest of a check from running.
func (e *evaluation) mayHaveStopped(now *check) bool {
	command := harness.Resolve(e.base, e.spec, now.GetCommand())
	saysStopped := saysItStopped.MatchString(now.GetOutput()) ||
		slices.ContainsFunc(now.tests, func(test report.Test) bool { return saysItStopped.MatchString(test.Message) })
	return !loneRunner.MatchString(command) || failFast.MatchString(command) || saysStopped
}

// unknowns says what cannot be told of a check that counts as passed.
func (e *evaluation) unknowns(before, now *check) (risks []string) {
	command := now.GetCommand()
	resolved := harness.Resolve(e.base, e.spec, command)
	if now.ran() == 0 && !before.passed() && namesItsTests.MatchString(resolved) {
		risks = append(risks, fmt.Sprintf("`%s` now exits 0, but its runner reported no test", command))
	}
	// The executor runs any other check of uncommitted work again, with the change uncommitted.
	use := uncommitted.UseBy(resolved)
	if use.Checks && (use.Forbids || !now.passed()) {
		risks = append(risks, fmt.Sprintf("`%s` looks at uncommitted files, and the change is a commit; compare with HEAD^", command))
	}
	if now.GetUnreadable() != "" {
		risks = append(risks, fmt.Sprintf("the tests of `%s` were not read: %s", command, now.GetUnreadable()))
	} else if before.GetUnreadable() != "" && !before.GetTimedOut() {
		risks = append(risks, fmt.Sprintf("at the baseline the tests of `%s` were not read: %s", command, before.GetUnreadable()))
	}
	if !now.passed() && lacksCoverage.MatchString(now.GetOutput()) && !lacksCoverage.MatchString(before.GetOutput()) {
		risks = append(risks, fmt.Sprintf("`%s` now also fails for too little coverage", command))
	}
	for _, part := range now.GetDoubtfulParts() {
		isSame := func(old *pb.FailedPart) bool { return proto.Equal(old, part) }
		expected := part.GetMayBeExpected() && slices.ContainsFunc(before.GetDoubtfulParts(), isSame)
		if !expected {
			risks = append(risks, doubtOf(part))
		}
	}
	return risks
}

func doubtOf(part *pb.FailedPart) string {
	if part.GetExitCode() == 0 {
		return fmt.Sprintf("`%s` could not be parsed, so a failure in an early line or stage would go unseen", part.GetCommand())
	}
	return fmt.Sprintf("`%s` exited with code %d inside a check that passed, which may hide a failure; "+
		"if that is expected, write it as `{ COMMAND || true; }`", part.GetCommand(), part.GetExitCode())
}
