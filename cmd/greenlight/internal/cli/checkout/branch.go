package checkout

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/runs"
)

// A branch is a run's, in one of the user's repositories.
type branch struct {
	repo git.Repo
	run  *pb.Run
}

// A checkedOutError means that a branch could move, but for the files in dir, which would be left behind.
type checkedOutError struct{ dir string }

func (e checkedOutError) Error() string { return "the branch is checked out in " + e.dir }

func (b branch) ref() string { return "refs/heads/" + b.run.GetBranch() }

func (b branch) exists(ctx context.Context) bool { return b.repo.Commit(ctx, b.ref()) != "" }

// hasCommit reports whether the branch is at the run's commit, or has gone on from there.
func (b branch) hasCommit(ctx context.Context) bool {
	return b.repo.IsAncestor(ctx, b.run.GetDelivery().GetCommit(), b.ref())
}

// update brings the branch to the run's commit, which the repository has.
func (b branch) update(ctx context.Context) error {
	if b.hasCommit(ctx) {
		return nil
	}
	tip := b.repo.Commit(ctx, b.ref())
	err := b.checkMove(ctx, tip)
	if err == nil {
		// Given the old value, git refuses a branch that is anywhere else. "" is one that does not exist.
		_, err = b.repo.Run(ctx, "-c", "core.filesRefLockTimeout=2000", "update-ref", "-m", "greenlight: run "+b.run.GetId(),
			"--", b.ref(), b.run.GetDelivery().GetCommit(), tip)
	}
	if err != nil && b.hasCommit(ctx) { // another follower of the run was quicker
		return nil
	}
	return err
}

// checkMove says why the branch may not go from tip to the run's commit, if it may not.
func (b branch) checkMove(ctx context.Context, tip string) error {
	followUp, name := b.run.GetFollowUp(), b.run.GetBranch()
	if tip == "" || followUp == nil || name != b.run.GetSpec().GetBranch() {
		return CheckFree(ctx, b.repo, name)
	}
	if !b.repo.IsAncestor(ctx, followUp.GetFirstCommit(), tip) {
		return fmt.Errorf("the branch %s in %s was rewritten, or is not the one that run %s made, so it was left as it is",
			name, b.repo.Dir, followUp.GetFirstRunId())
	}
	base := runs.BranchTip(b.run).GetBase()
	// Another clone may just be behind. In the one that the run read, a branch that is further back has been reset.
	wasRead := b.repo.Dir == followUp.GetGivenOrigin()
	wasReset := wasRead && !b.repo.IsAncestor(ctx, followUp.GetGivenTip(), tip)
	if wasReset || !b.repo.IsAncestor(ctx, tip, base) {
		const text = "the branch %s in %s has moved to %.10s, and the work was verified on %.10s, so it was left as it is; " +
			"merge commit %.12s into it, or have the work done again with `greenlight followup %s TASK`"
		return fmt.Errorf(text, name, b.repo.Dir, tip, base, b.run.GetDelivery().GetCommit(), followUp.GetRunId())
	}
	return b.checkUnused(ctx)
}

// checkUnused fails if any worktree has the branch checked out, or will go back to it after a rebase or a bisection.
func (b branch) checkUnused(ctx context.Context) error {
	dir, err := CheckedOutIn(ctx, b.repo, b.run.GetBranch())
	if err != nil {
		return err
	}
	if dir != "" {
		return checkedOutError{dir}
	}
	common, err := b.repo.Run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir")
	if err != nil {
		return err
	}
	gitDirs := []string{common}
	worktrees, _ := os.ReadDir(filepath.Join(common, "worktrees")) // most repositories have none
	for _, worktree := range worktrees {
		gitDirs = append(gitDirs, filepath.Join(common, "worktrees", worktree.Name()))
	}
	for _, gitDir := range gitDirs {
		for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			content, _ := os.ReadFile(filepath.Join(gitDir, file))
			if strings.TrimPrefix(strings.TrimSpace(string(content)), "refs/heads/") == b.run.GetBranch() {
				const text = "the branch %s is being rebased or bisected, so it was left as it is; end that, and run `greenlight fetch %s`"
				return fmt.Errorf(text, b.run.GetBranch(), b.run.GetId())
			}
		}
	}
	return nil
}

// CheckedOutIn gives the worktree that is on a branch, or "".
func CheckedOutIn(ctx context.Context, repo git.Repo, name string) (string, error) {
	ref := "refs/heads/" + name
	found, err := repo.Run(ctx, "for-each-ref", "--format=%(refname) %(worktreepath)", ref)
	dir, isBranch := strings.CutPrefix(found, ref+" ") // the pattern also matches the branches below such a name
	if !isBranch {
		return "", err
	}
	return dir, err
}
