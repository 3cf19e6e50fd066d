package delivery

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/merge"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// These say why a delivered branch gets no merge commit.
var (
	ErrUpToDate  = errors.New("the branch holds the base")
	ErrContained = errors.New("the base holds the work")
	ErrRewritten = errors.New("the base no longer holds the commit that the branch builds on")
)

// MergeBranch merges a newer base with the branch whose tip is a new run's source.
// With sameBase, the base must still hold the commit that the branch last took in.
func (c Committer) MergeBranch(ctx context.Context, run *pb.Run, onto *pb.Source, sameBase bool) (merged MergedWork, err error) {
	branch, tip, known := run.GetSource().GetBase(), onto.GetBase(), runs.Upstream(run).GetCommit()
	err = withRepository(ctx, c.Sources, onto, func(repo repository) error {
		return c.withBranch(ctx, repo, run.GetSource(), func(h joinedHistory) error {
			switch {
			case h.base.Has(branch):
				return ErrContained
			case h.branch.Has(tip):
				return ErrUpToDate
			case sameBase && !h.base.Has(known):
				return ErrRewritten
			}
			ancestor := merge.ForkPoint(ctx, repo.Repo, branch, tip, known)
			result, err := merge.Trees(ctx, repo.Repo, merge.Sides{Ancestor: ancestor, Work: branch, Base: tip})
			if err != nil {
				return err
			}
			unchanged, err := repo.Run(ctx, "rev-parse", tip+"^{tree}")
			if err != nil {
				return err
			}
			if result.Tree == unchanged && len(result.Conflicts) == 0 { // as after a squash
				return ErrContained
			}
			if err := h.checkWhole(); err != nil {
				return err
			}
			merged, err = c.storeMerged(ctx, repo, run, onto, result)
			return err
		})
	})
	return merged, explainMerge(err)
}

// A joinedHistory is what the archives of a delivered branch and of its new base hold.
type joinedHistory struct{ branch, base History }

// cutOff are the commits that only the branch has, and whose parents are in neither archive.
func (h joinedHistory) cutOff() []string {
	ownCommits := h.ownCommits()
	return slices.DeleteFunc(slices.Clone(h.branch.shallow), func(commit string) bool { return !ownCommits[commit] })
}

// ownCommits are those from the branch's tip down to the base's history.
func (h joinedHistory) ownCommits() map[string]bool {
	own := map[string]bool{}
	pending := []string{h.branch.Tip}
	for len(pending) > 0 {
		commit := pending[0]
		pending = pending[1:]
		if !own[commit] && !h.base.Has(commit) {
			own[commit] = true
			pending = append(pending, h.branch.parents[commit]...)
		}
	}
	return own
}

// checkWhole makes sure that a bundle of the merge commit will need nothing but the new base.
func (h joinedHistory) checkWhole() error {
	if len(h.cutOff()) == 0 {
		return nil
	}
	const text = "the branch and the new base share no commit in the history that a run takes, which for the base is %d commits; " +
		"merge them by hand, with `git merge`"
	return refusal.Precondition(text, source.FurthestMerge)
}

// ancestorOfWaiting is where work that waits on top of the branch parts from the new base.
func (h joinedHistory) ancestorOfWaiting(ctx context.Context, repo repository, run *pb.Run, sameBase bool) (string, error) {
	known, isMerged := runs.Upstream(run).GetCommit(), run.GetMerge() != nil
	switch {
	case !isMerged && h.branch.Has(h.base.Tip):
		return "", ErrUpToDate
	case (sameBase || isMerged) && !h.base.Has(known):
		return "", ErrRewritten
	case isMerged:
		return known, h.checkWhole()
	}
	return merge.ForkPoint(ctx, repo.Repo, h.branch.Tip, h.base.Tip, known), h.checkWhole()
}

// withBranch adds the commits of a delivered branch to the repository of its new base, while use runs.
func (c Committer) withBranch(ctx context.Context, repo repository, branch *pb.Source, use func(joinedHistory) error) error {
	return withRepository(ctx, c.Sources, branch, func(other repository) (err error) {
		var h joinedHistory
		h.base, err = repo.history(ctx)
		if err != nil {
			return err
		}
		h.branch, err = other.history(ctx)
		if err != nil {
			return err
		}
		if err := repo.borrow(other); err != nil {
			return err
		}
		shallow := slices.Concat(h.base.shallow, h.cutOff())
		if len(shallow) > 0 {
			lines := strings.Join(shallow, "\n") + "\n"
			if err := os.WriteFile(filepath.Join(repo.Dir, "shallow"), []byte(lines), 0o600); err != nil {
				return err
			}
		}
		return use(h)
	})
}
