package agent

import (
	"strings"

	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// MergedBase names the base that the work has been merged with, or is empty if there has been no merge.
func (f Facts) MergedBase() string {
	if f.GetMerge() == nil {
		return ""
	}
	return report.Base(f.Run)
}

// ConflictsText lists the conflicts that are still to be resolved, one to a line.
func (f Facts) ConflictsText() string {
	var lines []string
	for _, conflict := range runs.OpenConflicts(f.Run) {
		lines = append(lines, report.Conflict(conflict))
	}
	return strings.Join(lines, "\n")
}

// Conflicting is Planned for the files of those conflicts.
func (f Facts) Conflicting() []Excerpt {
	return f.short(runs.ConflictPaths(runs.OpenConflicts(f.Run)), maxInlinedBytes)
}
