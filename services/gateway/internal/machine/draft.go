package machine

import (
	"cmp"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// draftFirst puts off a diff gate that is about to wait, until the work is in a draft pull request.
// So no answer can race with the push, and whoever is told of the gate learns of the draft too.
func (t *transition) draftFirst() {
	revision := uint32(len(t.Run.GetRevisions()))
	atDiffGate := t.Run.GetApproval().GetGate() == pb.Gate_GATE_DIFF
	if !atDiffGate || !t.Run.GetSpec().GetPublish().GetDraft() || t.Run.GetDraft().GetRevision() == revision {
		return
	}
	t.Run.Draft = cmp.Or(t.Run.GetDraft(), &pb.Draft{})
	t.Run.Draft.Revision = revision
	t.Run.Draft.Problem = whyNotDrafted(t.Run)
	if t.Run.GetDraft().GetProblem() == "" {
		t.start(pb.JobKind_JOB_KIND_DRAFT)
	}
}

// whyNotDrafted says why work may not be pushed unapproved, if it may not.
func whyNotDrafted(run *pb.Run) string {
	risks := run.GetVerdict().GetPushRisks()
	switch {
	case failed(run.GetVerdict()):
		return "work that has not passed is never pushed"
	case len(risks) > 0:
		return "it is not safe to push unapproved, as it " + strings.Join(risks, "; and it ")
	case slices.ContainsFunc(run.GetPatchAuthors(), (*pb.PatchAuthor).GetNeedsApprover):
		return "it holds a patch from someone who may not approve it"
	case run.GetDraft().GetWithdrawn():
		return "the forge does not make drafts"
	}
	return ""
}

func isDraftJob(job *pb.Job) bool {
	return job.GetKind() == pb.JobKind_JOB_KIND_DRAFT || job.GetKind() == pb.JobKind_JOB_KIND_PROPOSE
}

// drafted acts on the result of either job. The gate opens whatever went wrong, as a person can still answer it.
func (t *transition) drafted(job *pb.Job, result *pb.JobResult) {
	draft, given := t.Run.GetDraft(), result.GetDraft()
	switch {
	case given == nil:
		draft.Problem = cmp.Or(result.GetStop().GetReason(), "the result of job "+job.GetId()+" does not fit the run")
	case job.GetKind() == pb.JobKind_JOB_KIND_DRAFT:
		// Record first: whatever a push leaves at the remote, the run then knows it for its own.
		draft.Commits, draft.Bundle = given.GetCommits(), given.GetBundle()
		draft.Tree, draft.Base = given.GetTree(), given.GetBase()
		t.start(pb.JobKind_JOB_KIND_PROPOSE)
		return
	default:
		draft.PullRequestUrl, draft.Withdrawn, draft.Problem = given.GetPullRequestUrl(), given.GetWithdrawn(), given.GetProblem()
	}
	t.askForDiff()
}

// undoesDraftsBase reports whether a revision's files, on top of the draft's commits, could undo what a refresh has merged.
func undoesDraftsBase(run *pb.Run, revision *pb.Revision) bool {
	base := revision.GetBase()
	return runs.DraftTip(run) != "" && base != run.GetDraft().GetBase() && base != run.GetSource().GetBase()
}
