package report

import (
	"cmp"
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// maxConflicts is how many a merge's text names.
const maxConflicts = 50

var conflictTexts = map[pb.ConflictKind]string{
	pb.ConflictKind_CONFLICT_KIND_TEXT:            "both sides changed the same lines",
	pb.ConflictKind_CONFLICT_KIND_BOTH_ADDED:      "both sides added it",
	pb.ConflictKind_CONFLICT_KIND_BINARY:          "both sides changed it, and it is binary; git left the work's version",
	pb.ConflictKind_CONFLICT_KIND_DELETED_IN_BASE: "the base deleted it, and the work changed it; git left the work's version",
	pb.ConflictKind_CONFLICT_KIND_DELETED_IN_WORK: "the work deleted it, and the base changed it; git left the base's version",
}

// Conflict says what the two sides did to a path.
func Conflict(conflict *pb.Conflict) string {
	return prose.Line(conflict.GetPath() + ": " + cmp.Or(conflictTexts[conflict.GetKind()], conflict.GetDetail()))
}

// Base names the commit of the base branch that a run's work has taken in, as in "main at 1a2b3c4d5e".
func Base(run *pb.Run) string {
	upstream := runs.Upstream(run)
	return fmt.Sprintf("%s at %.10s", prose.Line(cmp.Or(runs.BranchName(upstream.GetBranch()), "the base")), upstream.GetCommit())
}

// MergeTitle is the subject of the commit that merges a base into a branch.
func MergeTitle(base *pb.Upstream, branch string) string {
	return fmt.Sprintf("Merge %s into %s", cmp.Or(runs.BranchName(base.GetBranch()), fmt.Sprintf("%.10s", base.GetCommit())), branch)
}

// Merge says what a run's work was last merged with, and what conflicted. It is nil if there has been no merge.
func Merge(run *pb.Run) []string {
	merge := run.GetMerge()
	if merge == nil {
		return nil
	}
	conflicts := merge.GetConflicts()
	heading := "Merged with " + Base(run) + ", with no conflict"
	if len(conflicts) > 0 {
		heading = "Merged with " + Base(run) + ", with conflicts in " + prose.Count(len(conflicts), "file")
	}
	lines := []string{heading}
	for _, conflict := range conflicts[:min(len(conflicts), maxConflicts)] {
		line := "  " + Conflict(conflict)
		if slices.Contains(run.GetDiff().GetUnresolved(), conflict.GetPath()) {
			line += " (not resolved yet)"
		}
		lines = append(lines, line)
	}
	if len(conflicts) > maxConflicts {
		lines = append(lines, fmt.Sprintf("  and %d more", len(conflicts)-maxConflicts))
	}
	if tip := merge.GetBranchTip(); tip != nil {
		const text = "A merge commit brings it into the branch at %.10s. The changes are the whole branch's, against the new base."
		lines = append(lines, fmt.Sprintf(text, tip.GetBase()))
	}
	return lines
}
