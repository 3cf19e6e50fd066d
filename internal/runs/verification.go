package runs

import (
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
)

// EndedUnjudged reports whether a verification has failed before it could give a verdict.
func EndedUnjudged(run *pb.Run) bool {
	return VerifiesOnly(run.GetSpec()) && run.GetState() == pb.RunState_RUN_STATE_FAILED && run.GetCause() != pb.Cause_CAUSE_CHECKS
}

// ChecksHead reports whether a run's work is, file for file, the head commit of its range.
func ChecksHead(run *pb.Run) bool {
	return run.GetRange() != nil && run.GetRange().GetHeadTree() == run.GetDiff().GetTree()
}

// Unchecked is the risk of a range whose head is not what was checked. It is empty for any other run.
func Unchecked(run *pb.Run) string {
	leftOut := run.GetRange().GetLeftOut()
	switch {
	case run.GetRange() == nil || ChecksHead(run):
		return ""
	case len(leftOut) > 0:
		return "the checks ran without the changes to submodules, LFS files or other paths that no sandbox can be given: " +
			prose.Some(leftOut)
	}
	return "the files that were checked do not give the head's tree, as when a file was committed against its line-ending attribute"
}
