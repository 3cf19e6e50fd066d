package machine

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// Restore brings a run back to the diff gate of an earlier revision.
type Restore struct {
	Correction
	Revision uint32
	// Then is the run's state while that revision was its work.
	Then *pb.Record
}

func (in Restore) apply(t *transition) error {
	if err := t.decideCorrection(in.Correction, &pb.Decision{RestoredRevision: in.Revision}); err != nil {
		return err
	}
	revision, then := runs.Revision(t.Run, in.Revision), in.Then.GetRun()
	isWaiting := t.Run.GetApproval().GetGate() == pb.Gate_GATE_DIFF && int(in.Revision) == len(t.Run.GetRevisions())
	switch {
	case revision == nil || !runs.Holds(then, revision):
		return t.refuse(fmt.Sprintf("the run has no revision %d", in.Revision))
	case failed(then.GetVerdict()):
		return t.refuse(fmt.Sprintf("revision %d failed its checks, so it cannot be chosen", in.Revision))
	case !runs.Restorable(revision):
		return t.refuse(fmt.Sprintf("revision %d changes nothing, so there is no diff to go back to", in.Revision))
	case undoesDraftsBase(t.Run, revision):
		return t.refuse(fmt.Sprintf("revision %d is on an older base than the run's draft, and would undo what was merged since", in.Revision))
	case isWaiting:
		return t.refuse(fmt.Sprintf("revision %d is the one that waits", in.Revision))
	}
	earlier := proto.CloneOf(in.Then)
	t.restoreWork(earlier)
	t.restorePlans(earlier.GetRun().GetPlans(), in.Revision)

	again := proto.CloneOf(revision)
	again.Number = uint32(len(t.Run.GetRevisions()) + 1)
	again.Restores = in.Revision
	again.Time = t.now
	t.Run.Revisions = append(t.Run.Revisions, again)
	if t.Run.GetSummary() == "" { // the reviewer sent it back before it had one
		t.start(pb.JobKind_JOB_KIND_SUMMARISE)
	} else {
		t.summarised()
	}
	return nil
}

// restoreWork takes back all that says what the work is, and what it was judged on. What was spent and decided stays.
func (t *transition) restoreWork(earlier *pb.Record) {
	run := earlier.GetRun()
	t.Run.Source = run.GetSource()
	t.Run.Upstream = run.GetUpstream()
	t.Run.Merge = run.GetMerge()
	t.Run.Baseline = run.GetBaseline()
	t.Run.Diff = run.GetDiff()
	t.Run.Verdict = run.GetVerdict()
	t.Run.Summary = run.GetSummary()
	t.Run.CarriedPaths = run.GetCarriedPaths()
	t.Run.PatchAuthors = run.GetPatchAuthors()
	t.Run.MessagesRead = run.GetMessagesRead() // what was said since is not in this work, and the gate says so

	t.Changes = earlier.GetChanges()
	t.Maker, t.Author, t.EarlierReview = earlier.GetMaker(), earlier.GetAuthor(), earlier.GetEarlierReview()
	t.Conversation, t.Inherited = earlier.GetConversation(), earlier.GetInherited()
	t.Execution, t.Checks = nil, nil
}

// restorePlans puts back the plans of that time, and sets the later ones aside, with their paths, hosts, image and setup.
func (t *transition) restorePlans(earlier []*pb.Plan, revision uint32) {
	copy(t.Run.GetPlans(), earlier)
	for _, plan := range t.Run.GetPlans()[len(earlier):] {
		plan.SetAside = true
		plan.Setback = fmt.Sprintf("the user went back to revision %d, so none of this plan's work is in the files", revision)
	}
	if plan := runs.Plan(t.Run); plan != nil {
		plan.Setback = ""
		plan.Feedback = slices.DeleteFunc(plan.Feedback, func(round *pb.Feedback) bool { return round.GetResult() == "" })
	}
}
