package verifier

import (
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
)

// An unrelatedCheck is the detected check of a further project that the change does not touch, and that fails just as it
// did before. Nobody asked for that check, so it must not fail every run on the rest of the repository.
type unrelatedCheck struct {
	// index is its place among the run's checks.
	index      int
	command    string
	standalone bool
}

type unrelatedChecks []unrelatedCheck

// setAsideUnrelated takes them out of the spec and of every pass, unless no check would be left.
func (e *evaluation) setAsideUnrelated() unrelatedChecks {
	found := e.findUnrelated()
	if len(found) == 0 || len(found) == len(e.spec.GetChecks()) {
		return nil
	}
	e.spec = proto.CloneOf(e.spec)
	for _, skipped := range slices.Backward(found) {
		e.spec.Checks = slices.Delete(e.spec.GetChecks(), skipped.index, skipped.index+1)
		for _, p := range e.passes {
			if skipped.index < len(p.checks) {
				p.checks = slices.Delete(p.checks, skipped.index, skipped.index+1)
			}
		}
	}
	return found
}

func (e *evaluation) findUnrelated() unrelatedChecks {
	changed := e.changedPaths()
	if len(changed) == 0 { // then the failure may be the task
		return nil
	}
	var found unrelatedChecks
	for i, command := range e.spec.GetChecks() {
		untouched, standalone := project.Untouched(e.spec, i+1, changed)
		if untouched && failsAlike(e.baseline().check(i), e.work().check(i)) {
			found = append(found, unrelatedCheck{index: i, command: command, standalone: standalone})
		}
	}
	return found
}

func failsAlike(before, after *check) bool {
	if before.CheckResult == nil || after.CheckResult == nil || before.passed() || after.passed() {
		return false
	}
	return before.GetExitCode() == after.GetExitCode() && before.GetTimedOut() == after.GetTimedOut() &&
		before.GetUnreadable() == after.GetUnreadable() && maps.Equal(before.status, after.status)
}

// report adds them to a verdict.
// One whose project uses other code of the repository is a risk, as the task may have been to mend it.
func (all unrelatedChecks) report(verdict *pb.Verdict) {
	for _, skipped := range all {
		text := fmt.Sprintf("`%s` fails as it did before, in a project that the change does not touch", skipped.command)
		verdict.Summary += "; " + text
		if !skipped.standalone {
			verdict.Risks = append(verdict.Risks, text+" but may bear on")
		}
	}
}

// renumber gives the tests of the remaining checks the numbers that those have in the run.
func (all unrelatedChecks) renumber(results *pb.TestResults) *pb.TestResults {
	for _, test := range results.GetTests() {
		for _, skipped := range all {
			if int(test.GetCheck()) > skipped.index {
				test.Check++
			}
		}
	}
	return results
}
