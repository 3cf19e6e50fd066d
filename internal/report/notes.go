package report

import (
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// The functions here give single blocks of a gate's text to a page, which lays out the rest itself. Each is nil if it has nothing to say.

// SincePlan says what differs from the plan before the newest. The first line is its heading.
func SincePlan(run *pb.Run) []string { return unindented(sinceLastPlan(run, runs.Plan(run))) }

// PlanNotes say what bears on the newest plan besides its steps and its requests.
func PlanNotes(run *pb.Run) []string { return unindented(planNotes(run, runs.Plan(run))) }

// SinceDiff says how the last diff was answered, and what has happened since. The first line is its heading.
func SinceDiff(run *pb.Run) []string {
	since := run.GetDiff().GetSinceLast()
	if since == nil {
		return unindented(wentBack(run))
	}
	lines := []string{"Changed " + SinceLast(run)}
	lines = append(lines, answerTo(run, since.GetFrom().GetApprovalId())...)
	return unindented(append(lines, prose.Line(MovedBase(run))))
}

// DiffNotes say where the work came from, what is left out of it, and where it goes once it is approved.
func DiffNotes(run *pb.Run) []string {
	lines := slices.Concat(patches(run), Merge(run), leftOut(run), Draft(run))
	if !runs.Final(run) {
		lines = append(lines, delivery(run)...)
	}
	return unindented(lines)
}

func unindented(lines []string) (kept []string) {
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if line != "" {
			kept = append(kept, line)
		}
	}
	return kept
}
