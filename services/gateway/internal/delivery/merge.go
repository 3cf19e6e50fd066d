package delivery

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/merge"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// A MergedWork is what git made of some work and a newer base, as a change set on that base.
type MergedWork struct {
	Changes   *pb.Blob
	Diff      *pb.Diff
	Conflicts []*pb.Conflict
}

// MergeWaiting moves a run's diff onto another base. The old base is the ancestor, so the
// two need share no history, and uncommitted work that the new one lacks is left behind.
// Work that adds to a delivered branch is merged together with that branch; sameBase is then as for MergeBranch.
func (c Committer) MergeWaiting(ctx context.Context, record *pb.Record, onto *pb.Source, sameBase bool) (merged MergedWork, err error) {
	run := record.GetRun()
	err = c.withTree(ctx, run, record.GetChanges(), func(old repository, work string) error {
		return withRepository(ctx, c.Sources, onto, func(repo repository) error {
			if err := repo.borrow(old); err != nil {
				return err
			}
			if err := repo.checkHoldsDraft(ctx, run); err != nil {
				return err
			}
			mergeFrom := func(ancestor string) error {
				result, err := merge.Trees(ctx, repo.Repo, merge.Sides{Ancestor: ancestor, Work: work, Base: onto.GetBase()})
				if err != nil {
					return err
				}
				result.Conflicts = append(result.Conflicts, stillUntouched(run, result.Conflicts)...)
				merged, err = c.storeMerged(ctx, repo, run, onto, result)
				return err
			}
			if !runs.OnDeliveredBranch(run) {
				return mergeFrom(run.GetSource().GetBase())
			}
			return c.withBranch(ctx, repo, runs.BranchTip(run), func(h joinedHistory) error {
				ancestor, err := h.ancestorOfWaiting(ctx, repo, run, sameBase)
				if err != nil {
					return err
				}
				return mergeFrom(ancestor)
			})
		})
	})
	return merged, explainMerge(err)
}

// borrow lets the repository read the objects of another, for as long as that lives.
func (r repository) borrow(other repository) error {
	if len(r.base.Manifest.Base) != len(other.base.Manifest.Base) {
		return refusal.Invalidf("the new base is from another repository: its commits have another kind of id; " +
			"use `greenlight refresh` in a clone of the run's own")
	}
	return merge.AddObjects(r.Dir, filepath.Join(other.Dir, "objects"))
}

// stillUntouched are the conflicts of a run's last merge that a person has yet to decide. A second merge must not hide them.
func stillUntouched(run *pb.Run, conflicts []*pb.Conflict) (kept []*pb.Conflict) {
	again := runs.ConflictPaths(conflicts)
	for _, conflict := range run.GetMerge().GetConflicts() {
		path := conflict.GetPath()
		if slices.Contains(run.GetDiff().GetUntouchedConflicts(), path) && !slices.Contains(again, path) {
			kept = append(kept, proto.CloneOf(conflict))
		}
	}
	return kept
}

// storeMerged holds a merged tree to the rules of any change set but for the plans' paths, and stores it for a run.
func (c Committer) storeMerged(
	ctx context.Context, repo repository, run *pb.Run, onto *pb.Source, result merge.Result,
) (MergedWork, error) {
	merged := MergedWork{Conflicts: result.Conflicts}
	changes, err := repo.changesOf(ctx, result.Tree)
	if err != nil {
		return merged, err
	}
	view := tree.NewView(repo.base, changes)
	anywhere := tree.Scope{"**"}
	if err := view.Check(anywhere); err != nil {
		return merged, errors.Join(errRefused, err)
	}
	// This is the tree that later inspections will make. With other attributes on the new base, it need not be git's own.
	treeID, err := repo.writeTree(ctx, changes)
	if err != nil {
		return merged, err
	}
	left, err := merge.Blobs(ctx, repo.Repo, treeID, runs.ConflictPaths(merged.Conflicts))
	if err != nil {
		return merged, err
	}
	for _, conflict := range merged.Conflicts {
		if err := view.CheckChange(conflict.GetPath(), anywhere); err != nil {
			return merged, errors.Join(errRefused, err)
		}
		conflict.Blob = left[conflict.GetPath()]
	}

	merged.Diff = &pb.Diff{Scratch: run.GetDiff().GetScratch(), Dropped: run.GetDiff().GetDropped()}
	after := &pb.Run{Id: run.GetId(), Source: onto, Merge: &pb.Merge{Conflicts: merged.Conflicts}}
	if err := c.describe(ctx, repo, after, treeID, merged.Diff); err != nil {
		return merged, err
	}
	merged.Changes, err = c.Blobs.PutMessage(ctx, run.GetId(), &pb.ChangeSet{Changes: changes})
	return merged, err
}

// checkResolved is the last look for conflict markers, whatever an inspection or a person has said.
func checkResolved(ctx context.Context, repo repository, run *pb.Run, treeID string) error {
	unresolved, _, err := merge.Inspect(ctx, repo.Repo, run, treeID)
	if len(unresolved) > 0 {
		return queue.Stop(pb.Cause_CAUSE_INTERNAL, "the work has conflict markers in %s, so it was not delivered", prose.Some(unresolved))
	}
	return err
}

func explainMerge(err error) error {
	switch {
	case errors.Is(err, merge.ErrOldGit):
		return refusal.Precondition("%v, and the gateway has an older one; have its operator upgrade git, or use `git merge` yourself", err)
	case errors.Is(err, errRefused):
		cause := strings.TrimLeft(strings.TrimPrefix(err.Error(), errRefused.Error()), ":\n ")
		return refusal.Precondition("the merge cannot be made here, and nothing was changed: %s. Merge it by hand, with `git merge`", cause)
	}
	return err
}
