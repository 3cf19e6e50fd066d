package delivery

import (
	"context"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Draft does the job of that name: it commits the tree that was checked, with no approval.
func (c Committer) Draft(ctx context.Context, work *queue.Work) (*pb.JobResult, error) {
	run := work.Run()
	draft := proto.CloneOf(run.GetDraft())
	result := &pb.JobResult{Value: &pb.JobResult_Draft{Draft: draft}}
	if draft.GetTree() == run.GetDiff().GetTree() && draft.GetBase() == run.GetSource().GetBase() {
		return result, nil
	}
	err := c.withTree(ctx, run, work.Record.GetChanges(), func(repo repository, treeID string) error {
		if treeID != run.GetDiff().GetTree() {
			return queue.Stop(pb.Cause_CAUSE_INTERNAL, "the work gives tree %s, which is not the one that was checked", treeID)
		}
		return c.withParents(ctx, repo, run, func(parents []string) error {
			commit, err := c.Identity.commit(ctx, repo.Repo, newCommit{
				tree:    treeID,
				parents: parents,
				message: report.DraftMessage(run),
				author:  run.GetSpec().GetAuthor(),
				time:    runs.Revision(run, draft.GetRevision()).GetTime().AsTime(),
			})
			if err != nil {
				return err
			}
			draft.Commits = append(draft.Commits, commit)
			draft.Tree, draft.Base = treeID, run.GetSource().GetBase()
			draft.Bundle, err = c.storeBundle(ctx, repo, run, commit)
			return err
		})
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

// checkHoldsDraft refuses a new base that a run's drafts cannot be merged with.
func (r repository) checkHoldsDraft(ctx context.Context, run *pb.Run) error {
	if runs.DraftTip(run) == "" {
		return nil
	}
	history, err := r.history(ctx)
	if err != nil {
		return err
	}
	for _, commit := range []string{runs.Upstream(run).GetStart(), run.GetDraft().GetBase()} {
		if !history.Has(commit) {
			const text = "the new base lacks commit %.10s, on which the run's draft builds, and Greenlight never forces a branch; " +
				"in a shallow clone run `git fetch --unshallow`, and if the base was rewritten start anew with `greenlight run`"
			return refusal.Precondition(text, commit)
		}
	}
	return nil
}
