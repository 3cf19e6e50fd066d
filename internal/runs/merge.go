package runs

import (
	"cmp"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// Upstream is the branch that a run's work is to be merged into. Of an older run, only the commit is known.
func Upstream(run *pb.Run) *pb.Upstream {
	head := run.GetSource().GetHead()
	return cmp.Or(run.GetUpstream(), &pb.Upstream{Commit: head, Start: head})
}

// BranchName is a branch's full name as people say it, such as main or origin/main.
func BranchName(ref string) string {
	name, isLocal := strings.CutPrefix(ref, "refs/heads/")
	if isLocal {
		return name
	}
	return strings.TrimPrefix(ref, "refs/remotes/")
}

// OpenConflicts are those of a run's merge that no judged work has resolved yet.
func OpenConflicts(run *pb.Run) (open []*pb.Conflict) {
	for _, conflict := range run.GetMerge().GetConflicts() {
		if !conflict.GetClosed() {
			open = append(open, conflict)
		}
	}
	return open
}

// ConflictPaths names some conflicts.
func ConflictPaths(conflicts []*pb.Conflict) (paths []string) {
	for _, conflict := range conflicts {
		paths = append(paths, conflict.GetPath())
	}
	return paths
}

// BuildsOnUpstream reports whether a run's diff is against its base branch. That of a follow-up is against a delivered commit.
func BuildsOnUpstream(run *pb.Run) bool { return len(run.GetEarlier()) == 0 || run.GetMerge() != nil }

// GetsMergeCommit reports whether a refresh of a run ends in a merge commit. Otherwise the run's one commit is made on the new base.
func GetsMergeCommit(run *pb.Run) bool {
	return OnDeliveredBranch(run) || DraftTip(run) != ""
}

// OnDeliveredBranch reports whether a run's work is delivered, or builds on work that is.
func OnDeliveredBranch(run *pb.Run) bool {
	return run.GetDelivery() != nil || run.GetMerge().GetBranchTip() != nil || !BuildsOnUpstream(run)
}

// OnlyMerges reports whether a run was started to merge a delivered branch with its base, and has no other task.
func OnlyMerges(run *pb.Run) bool {
	return run.GetMerge().GetBranchTip() != nil && !run.GetMerge().GetAddsWork()
}

// BranchTip is the source whose base a follow-up moves its branch from.
func BranchTip(run *pb.Run) *pb.Source { return cmp.Or(run.GetMerge().GetBranchTip(), run.GetSource()) }

// DefaultBranch is the name of a run's branch if it is given none.
func DefaultBranch(id string) string { return "greenlight/" + id }
