package ui

import (
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// How many lines of detail are shown for a check that failed.
const (
	baselineDetailLines = 5
	verdictDetailLines  = 10
	fullDetailLines     = 20
)

// checks shows how each check ended, followed by suffix, and at most so many lines of why it failed.
func (s *Screen) checks(checks *pb.CheckRun, suffix string, most int) {
	for _, line := range prose.Indented("  ", checks.GetSetupFailure()) {
		s.Brief(Faint(line))
	}
	for _, result := range checks.GetResults() {
		command := prose.Line(result.GetCommand())
		if checks.GetCutShort() && result.GetTimedOut() {
			s.Prose("  … " + command + " takes long; its baseline will be run before the verdict")
			continue
		}
		ending := fmt.Sprintf(" %s %s%s", command, prose.Visible(runs.Ending(result)), suffix)
		if counts := runs.Counts(result); counts != "" {
			ending += Faint(" (" + counts + ")")
		}
		if runs.Passed(result) {
			s.Prose("  " + Green("✓") + ending)
			continue
		}
		s.Prose("  " + Red("✗") + ending)
		for _, line := range failureDetails(result, most) {
			s.Brief(Faint(line))
		}
	}
}

// failureDetails are the first tests that failed, or if the check named none, the last lines of its output.
func failureDetails(result *pb.CheckResult, most int) (lines []string) {
	const indent = "      "
	failures := result.GetFailures()
	if len(failures) == 0 {
		lines = prose.Indented(indent, result.GetOutput())
		lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
		return lines[max(0, len(lines)-most):]
	}
	for _, failure := range failures[:min(most, len(failures))] {
		lines = append(lines, indent+prose.Line(failure.GetName()))
	}
	return lines
}

// FailsAsBefore reports whether --known-failures would help: the change has failed with tests that did so on the base,
// and has broken none.
func FailsAsBefore(run *pb.Run) bool {
	spec := run.GetSpec()
	if len(spec.GetMustPass()) > 0 || slices.Contains(spec.GetKnownFailures(), runs.AlreadyRed) {
		return false
	}
	changes := map[pb.TestChange]bool{}
	for _, group := range run.GetVerdict().GetTests() {
		changes[group.GetChange()] = true
	}
	failed := run.GetVerdict().GetOutcome() == pb.Outcome_OUTCOME_FAILED
	return failed && changes[pb.TestChange_TEST_CHANGE_STILL_FAILING] && !changes[pb.TestChange_TEST_CHANGE_BROKEN]
}
