package machine

import (
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/tree"
)

// Work is a version of a run's work that no model made.
type Work struct {
	// Changes is the whole ChangeSet, and Paths are those in it.
	Changes *pb.Blob
	Paths   []string
	Maker   pb.Maker
	Author  string
}

// verifyGiven sends work straight to verification.
func (t *transition) verifyGiven(work Work) {
	t.adopt(work)
	if t.Run.GetMerge() != nil && t.Run.GetBaseline() == nil { // the run had stopped before its new base was prepared
		t.begin()
		return
	}
	t.start(pb.JobKind_JOB_KIND_INSPECT)
	t.Run.State = pb.RunState_RUN_STATE_VERIFYING // no executor has worked
}

// adopt makes work the next to be inspected. What was left out of the work before it still is.
func (t *transition) adopt(work Work) {
	scope := tree.ScopeOf(t.Run)
	outside := slices.DeleteFunc(slices.Clone(work.Paths), scope.Allows)
	for _, path := range outside {
		t.Run.CarriedPaths = append(t.Run.CarriedPaths, tree.Literal(path))
	}
	t.Run.StoredBytes += work.Changes.GetSize()

	t.Execution = &pb.Execution{Changes: work.Changes, Scratch: t.Run.GetDiff().GetScratch(), Dropped: t.Run.GetDiff().GetDropped()}
	t.Maker, t.Author = work.Maker, work.Author
	review := t.Run.GetVerdict().GetReview()
	if review != nil {
		t.EarlierReview = review
	}
	t.Run.Verdict = nil
}

// isGiven reports whether the work is other than the executor's.
func (t *transition) isGiven() bool { return t.GetMaker() != pb.Maker_MAKER_UNSPECIFIED }

// handToExecutor forgets who made the work before, and what was said of it.
func (t *transition) handToExecutor() {
	t.Maker, t.Author, t.EarlierReview = pb.Maker_MAKER_UNSPECIFIED, "", nil
	t.Conversation, t.Run.Summary = nil, ""
}
