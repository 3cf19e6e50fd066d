package report

import (
	"cmp"
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// Drift says how a run's work stands to its base branch, and on a second line what to do about that.
func Drift(run *pb.Run, drift *pb.Drift) []string {
	branch := prose.Line(cmp.Or(runs.BranchName(drift.GetBranch()), "its base"))
	reason := prose.Line(drift.GetReason())
	var finding string
	switch drift.GetState() {
	case pb.DriftState_DRIFT_STATE_UP_TO_DATE:
		return []string{"The work is up to date with " + branch + "."}
	case pb.DriftState_DRIFT_STATE_CONTAINED:
		return []string{fmt.Sprintf("The work is already in %s, as of %.10s.", branch, drift.GetTip())}
	case pb.DriftState_DRIFT_STATE_CLEAN:
		finding = distance(branch, drift) + ". It merges with no conflict, but has not been checked there."
	case pb.DriftState_DRIFT_STATE_CONFLICTS:
		finding = distance(branch, drift) + ", and conflicts with it in " + prose.Line(prose.Some(drift.GetConflicts())) + "."
	case pb.DriftState_DRIFT_STATE_MOVED:
		finding = distance(branch, drift) + ". Whether it conflicts is unknown: " + reason
	default:
		return []string{"Whether the work is behind " + branch + " is unknown: " + reason}
	}
	return []string{finding, "  " + driftAdvice(run, drift)}
}

func distance(branch string, drift *pb.Drift) string {
	commits := prose.Count(int(drift.GetBehind()), "commit")
	switch {
	case drift.GetRewritten() && drift.GetBehind() > 0:
		return fmt.Sprintf("The work builds on a commit that %s no longer has, and is %s behind that branch", branch, commits)
	case drift.GetRewritten():
		return fmt.Sprintf("The work builds on a commit that %s no longer has", branch)
	case drift.GetBehind() == 0:
		return fmt.Sprintf("The work is not on the tip of %s, which is now %.10s", branch, drift.GetTip())
	}
	return fmt.Sprintf("The work is %s behind %s", commits, branch)
}

func driftAdvice(run *pb.Run, drift *pb.Drift) string {
	command := "greenlight refresh " + run.GetId()
	delivered := run.GetDelivery() != nil
	switch {
	case delivered && drift.GetRewritten():
		return "To move it: " + Rebase(run, drift.GetBranch())
	case drift.GetRewritten() && runs.GetsMergeCommit(run):
		return "A merge would bring the dropped commits back. Once this run has ended, move its branch with `git rebase`."
	case delivered && runs.Waiting(run):
		return "Once this run has succeeded, merge and verify it with: " + command
	}
	return "To merge and verify it: " + command
}

// Rebase is the command that moves a delivered branch onto a base whose history was rewritten. Greenlight never forces a branch.
func Rebase(run *pb.Run, onto string) string {
	return prose.Line(fmt.Sprintf("git rebase --onto %s %.10s %s", runs.BranchName(onto), runs.Upstream(run).GetCommit(), run.GetBranch()))
}
