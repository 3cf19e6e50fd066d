package agent

import (
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
)

// Facts is what the templates know.
type Facts struct {
	*pb.Run
	View *tree.View
	// Guidance is what people said when they continued the run.
	Guidance []string
	// Patch is the start of the work so far.
	Patch string
}

// ReadOnly reports whether the run gives an answer, not a branch.
func (f Facts) ReadOnly() bool { return runs.ReadOnly(f.GetSpec()) }

// Commands reports whether the executor can run commands.
func (f Facts) Commands() bool { return runs.HasSandbox(f.GetSpec()) }

// Throwaway reports whether the planner and the reviewer can.
func (f Facts) Throwaway() bool { return runs.HasThrowaway(f.Run) }

// Files is what the read tools look at.
func (f Facts) Files() Files { return Files{View: f.View, Root: f.Environment().GetWorkspace()} }

// window is the model's context, in tokens.
func (f Facts) window() int { return Window(f.GetSpec()) }

// Plan is the newest plan.
func (f Facts) Plan() *pb.Plan { return runs.Plan(f.Run) }

// Scope is the paths that may change.
func (f Facts) Scope() []string { return tree.ScopeOf(f.Run) }

// Environment is the sandbox as approved plans have left it.
func (f Facts) Environment() *pb.Environment { return runs.Environment(f.Run) }

// Hosts are those that the executor may reach.
func (f Facts) Hosts() []string { return runs.Hosts(f.Run) }

// RedBaseline reports whether any check did not pass before the change.
func (f Facts) RedBaseline() bool {
	return slices.ContainsFunc(f.GetBaseline().GetResults(), func(check *pb.CheckResult) bool { return !runs.Passed(check) })
}

// VerdictText is the verdict as a person sees it.
func (f Facts) VerdictText() []string { return report.Verdict(f.GetVerdict()) }

// Review is the diff under review, if any.
func (f Facts) Review() string { return f.View.Text(tree.ReviewPath) }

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
