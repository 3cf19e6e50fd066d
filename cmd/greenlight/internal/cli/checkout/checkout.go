// Package checkout reads the user's repository, and adds delivered branches to it.
package checkout

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

// HoldsBase reports whether a repository has the commit that a run started from.
func HoldsBase(ctx context.Context, dir string, run *pb.Run) bool {
	head := run.GetSource().GetHead()
	return head != "" && git.Repo{Dir: dir}.Commit(ctx, head) != ""
}

// CheckHoldsBase says how to get that commit, if a repository lacks it.
func CheckHoldsBase(ctx context.Context, root string, run *pb.Run) error {
	head := run.GetSource().GetHead()
	if head == "" || HoldsBase(ctx, root, run) {
		return nil
	}
	return fmt.Errorf("%s lacks commit %.10s, on which the run builds; run `git fetch` there, or give --repo a clone of %s",
		root, head, run.GetSource().GetOrigin())
}

// Nearest is the clone of a run's repository that the user stands in, or else Origin.
func Nearest(ctx context.Context, run *pb.Run) string {
	root, err := source.Root(ctx, ".")
	if err == nil && HoldsBase(ctx, root, run) {
		return root
	}
	return Origin(ctx, run)
}

// Origin is the repository on this machine that a run, or a follow-up's copy of its branch, came from, or "".
func Origin(ctx context.Context, run *pb.Run) string {
	dir := cmp.Or(run.GetFollowUp().GetGivenOrigin(), run.GetSource().GetOrigin())
	if !filepath.IsAbs(dir) {
		return ""
	}
	root, _ := source.Root(ctx, dir)
	lacksBase := run.GetSource().GetHead() != "" && !HoldsBase(ctx, dir, run)
	if root != dir || lacksBase {
		return ""
	}
	return dir
}

// IsImported reports whether a run's commit is on some branch of its repository, as after a merge or further work.
func IsImported(ctx context.Context, run *pb.Run) bool {
	root := Origin(ctx, run)
	if root == "" {
		return false
	}
	// The error is ignored, as git fails for a commit that it does not have.
	holder, _ := git.Repo{Dir: root}.Run(ctx, "for-each-ref", "--count=1", "--contains="+run.GetDelivery().GetCommit(), "refs/heads")
	return holder != ""
}

// CheckFree says why a repository cannot get a new branch of this name, if it cannot.
func CheckFree(ctx context.Context, repo git.Repo, branch string) error {
	if err := git.CheckBranch(ctx, branch); err != nil {
		return err
	}
	names, err := repo.Run(ctx, "for-each-ref", "--format=%(refname)", "refs/heads")
	current, _ := repo.Run(ctx, "symbolic-ref", "--quiet", "HEAD") // it may have no commit yet
	for _, name := range strings.Fields(names + " " + current) {
		name = strings.TrimPrefix(name, "refs/heads/")
		switch {
		case name == branch:
			return fmt.Errorf("the branch %s already exists, and Greenlight only makes new ones; choose another with --branch", branch)
		case tree.Within(name, branch) || tree.Within(branch, name):
			return fmt.Errorf("git cannot have a branch %s beside the branch %s; choose another name with --branch", branch, name)
		}
	}
	return err
}
