package delivery

import (
	"context"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/merge"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// withParents gives use the parents of a run's commit, whose objects the repository has meanwhile.
func (c Committer) withParents(ctx context.Context, repo repository, run *pb.Run, use func(parents []string) error) error {
	if runs.DraftTip(run) != "" {
		parents, err := c.draftParents(ctx, repo, run)
		if err != nil {
			return err
		}
		return use(parents)
	}
	base, branch := run.GetSource().GetBase(), run.GetMerge().GetBranchTip()
	if branch == nil {
		return use([]string{base})
	}
	return c.withBranch(ctx, repo, branch, func(joinedHistory) error {
		if runs.OnlyMerges(run) {
			return use([]string{branch.GetBase(), base})
		}
		parents, err := c.mergeFirst(ctx, repo, run)
		if err != nil {
			return err
		}
		return use(parents)
	})
}

// mergeFirst gives the parents of a commit that has work of its own beside a merge. `git log -p` hides what a merge commit adds,
// and a rebase drops it, so git's own merge is committed first. If that conflicts, only the approved tree can be the merge.
func (c Committer) mergeFirst(ctx context.Context, repo repository, run *pb.Run) (parents []string, err error) {
	branch, base, upstream := runs.BranchTip(run).GetBase(), run.GetSource().GetBase(), runs.Upstream(run)
	ancestor := merge.ForkPoint(ctx, repo.Repo, branch, base, upstream.GetStart())
	result, err := merge.Trees(ctx, repo.Repo, merge.Sides{Ancestor: ancestor, Work: branch, Base: base})
	if err != nil || len(result.Conflicts) > 0 {
		return []string{branch, base}, err
	}
	title := report.MergeTitle(upstream, run.GetSpec().GetBranch())
	approval := run.GetDecisions()[len(run.GetDecisions())-1]
	commit, err := c.Identity.commit(ctx, repo.Repo, newCommit{
		tree:    result.Tree,
		parents: []string{branch, base},
		message: title + "\n",
		author:  run.GetSpec().GetAuthor(),
		time:    approval.GetTime().AsTime(),
	})
	return []string{commit}, err
}

// draftParents adds a run's drafts to the repository, and gives the parents of the commit that follows them.
// They may have been pushed, and no branch is ever forced, so a new base comes in as a second parent.
func (c Committer) draftParents(ctx context.Context, repo repository, run *pb.Run) ([]string, error) {
	if err := repo.unbundle(ctx, c.Blobs, run, run.GetDraft().GetBundle()); err != nil {
		return nil, err
	}
	parents := []string{runs.DraftTip(run)}
	base := run.GetSource().GetBase()
	if base != run.GetDraft().GetBase() {
		parents = append(parents, base)
	}
	return parents, nil
}
