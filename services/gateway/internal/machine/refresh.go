package machine

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// Merged is a run's work as git has merged it with a newer base. The gateway has inspected it.
type Merged struct {
	Source   *pb.Source
	Upstream *pb.Upstream
	Merge    *pb.Merge
	// Changes is the whole ChangeSet on Source, and Diff is what it comes to.
	Changes *pb.Blob
	Diff    *pb.Diff
}

// Refresh puts merged work in the place of the work that waits.
type Refresh struct {
	Merged
	// Seen is the update time of the state whose work was merged.
	Seen        *timestamppb.Timestamp
	AutoApprove pb.AutoApprove
}

func (in Refresh) apply(t *transition) error {
	if runs.Upstream(t.Run).GetCommit() == in.Upstream.GetCommit() { // another call was quicker
		return errNoChange
	}
	if err := t.checkRefresh(); err != nil {
		return err
	}
	switch {
	case t.expired():
		return t.refuse("the approval has expired")
	case !proto.Equal(in.Seen, t.Run.GetUpdateTime()):
		return t.refuseWith("run %s changed during the merge, so that was not taken; run `greenlight refresh %[1]s` again")
	}
	unfinished := t.whyUnfinished()
	t.Run.Spec.AutoApprove = in.AutoApprove
	t.takeMerged(in.Merged)
	t.Run.Merge.Unfinished = unfinished
	t.begin()
	return nil
}

// CheckRefresh says why a run's own work cannot be merged with a newer base now, if it cannot.
func CheckRefresh(record *pb.Record) error { return (&transition{Record: record}).checkRefresh() }

func (t *transition) checkRefresh() error {
	atDiffGate := t.Run.GetApproval().GetGate() == pb.Gate_GATE_DIFF
	needsAttention := t.Run.GetState() == pb.RunState_RUN_STATE_NEEDS_ATTENTION
	open := runs.ConflictPaths(runs.OpenConflicts(t.Run))
	marked := t.Run.GetDiff().GetUnresolved()
	switch {
	case runs.Final(t.Run):
		return t.refuse("it has ended with nothing delivered, so there is no work to refresh")
	case !atDiffGate && !needsAttention:
		return t.refuse("work can be refreshed at the diff gate, when it needs attention, and once it is delivered")
	case t.Run.GetDelivery() != nil:
		return t.refuse("its commit is made, and can be refreshed once the run has ended")
	case len(t.Run.GetDiff().GetFiles()) == 0:
		return t.refuse("it has no work to refresh yet")
	case t.GetPaused().GetKind() == pb.JobKind_JOB_KIND_INSPECT:
		return t.refuse("its newest work has not been inspected yet")
	case len(open) > 0:
		return t.refuse("the conflicts of its last refresh come first: " + prose.Line(prose.Some(open)))
	case len(marked) > 0: // they can come back after a conflict was closed, and the next merge would know only its own
		return t.refuse("the conflict markers of its last refresh must go first: " + prose.Line(prose.Some(marked)))
	}
	return nil
}

// whyUnfinished is empty if the model had said that the work is done, and at most the checks stand against it.
func (t *transition) whyUnfinished() string {
	if t.isUnfinishedMerge() {
		return t.Run.GetMerge().GetUnfinished()
	}
	paused := t.GetPaused().GetKind()
	failedChecks := t.Run.GetVerdict() != nil && failed(t.Run.GetVerdict())
	if paused == pb.JobKind_JOB_KIND_EXECUTE || paused == pb.JobKind_JOB_KIND_PLAN && !failedChecks {
		return cmp.Or(t.Run.GetReason(), "it had stopped")
	}
	return ""
}

// CreateMerge starts a follow-up whose work is a delivered branch, merged with a newer base.
type CreateMerge struct {
	Create
	Merged
	// Review is that of the delivered work. With none, a reviewer reads the merged work.
	Review *pb.Review
}

func (in CreateMerge) apply(t *transition) error {
	in.fill(t)
	t.EarlierReview = in.Review
	t.takeMerged(in.Merged)
	in.startFirstJob(t)
	return nil
}

// takeMerged leaves nothing that was true only of the old base. The work is judged once the new one has its baseline.
func (t *transition) takeMerged(in Merged) {
	t.holdSource(t.Run.GetSource().GetArchive())
	t.holdSource(in.Source.GetArchive())
	t.Run.Source = in.Source
	t.Run.Upstream = in.Upstream
	t.Run.Merge = proto.CloneOf(in.Merge)
	t.Run.Merge.Time = t.now
	t.Run.Merge.EarlierPlans = uint32(len(t.Run.GetPlans()))
	t.Run.Baseline = nil
	t.Run.CarriedPaths = nil
	t.Checks = nil
	// A conversation's tool results hold files as they were, and to replay them would undo the merge.
	t.Conversation, t.Inherited = nil, nil

	work := Work{Changes: in.Changes, Maker: pb.Maker_MAKER_MERGE, Author: in.Merge.GetActor()}
	for _, file := range in.Diff.GetFiles() {
		work.Paths = append(work.Paths, file.GetPath())
	}
	t.adopt(work)
	t.Changes = in.Changes
	t.Run.Diff = in.Diff
	t.Run.StoredBytes += in.Diff.GetPatch().GetSize()
}

func (t *transition) holdSource(archive *pb.Blob) {
	isSame := func(held *pb.Blob) bool { return held.GetScope() == archive.GetScope() }
	if !slices.ContainsFunc(t.GetMergedSources(), isSame) {
		t.MergedSources = append(t.MergedSources, archive)
	}
}

// isMerged reports whether the work is as git merged it.
func (t *transition) isMerged() bool { return t.GetMaker() == pb.Maker_MAKER_MERGE }

// conflictsLeft says why the work cannot be judged yet, or is empty.
func (t *transition) conflictsLeft() string {
	open := runs.ConflictPaths(runs.OpenConflicts(t.Run))
	unresolved := t.Run.GetDiff().GetUnresolved()
	switch {
	case t.isMerged() && len(open) > 0:
		return "the work conflicts with its new base in " + prose.Some(open)
	case len(unresolved) > 0:
		return "conflict markers are left in " + prose.Some(unresolved)
	}
	return ""
}

// addConflictRisk names the conflicts with no markers that nobody is seen to have decided, such as a deleted file that is still there.
func (t *transition) addConflictRisk(verdict *pb.Verdict) {
	untouched := t.Run.GetDiff().GetUntouchedConflicts()
	if len(untouched) > 0 {
		verdict.Risks = append(verdict.Risks, "these conflicted in the merge, and are as git left them: "+prose.Some(untouched))
	}
}

func (t *transition) closeConflicts() {
	for _, conflict := range t.Run.GetMerge().GetConflicts() {
		conflict.Closed = true
	}
}

func (t *transition) isUnfinishedMerge() bool {
	return t.isMerged() && t.Run.GetMerge().GetUnfinished() != ""
}
