// Package checkout reads the user's repository, and adds delivered branches to it.
package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

// HoldsBase reports whether a repository has the commit that a run started from.
func HoldsBase(ctx context.Context, dir string, run *pb.Run) bool {
	head := run.GetSource().GetHead()
	return head != "" && git.Repo{Dir: dir}.Commit(ctx, head) != ""
}

// Origin is the repository on this machine that a run came from, or "".
func Origin(ctx context.Context, run *pb.Run) string {
	dir := run.GetSource().GetOrigin()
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

// ImportIfLocal imports a delivered branch if its repository is here, and otherwise says how to.
func ImportIfLocal(ctx context.Context, a *app.App, c *client.Client, run *pb.Run) error {
	root := Origin(ctx, run)
	if root == "" {
		a.Stderr.Print("  To get it, in a clone of the repository: greenlight fetch " + run.GetId())
		return nil
	}
	err := client.WithRetries(ctx, func() error { return ImportBranch(ctx, a, c, run, root) })
	if err != nil {
		return fmt.Errorf("%w\nThe result is kept: greenlight fetch %s --branch NAME", err, run.GetId())
	}
	return nil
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

// ImportBranch adds objects and one new ref. The files, the index and HEAD stay as they are.
func ImportBranch(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, root string) error {
	repo := git.Repo{Dir: root}
	isThere := func() bool { return repo.Commit(ctx, "refs/heads/"+run.GetBranch()) == run.GetDelivery().GetCommit() }
	if !isThere() {
		err := createBranch(ctx, c, run, repo)
		if err != nil && !isThere() { // another follower of the run may have made it meanwhile
			return err
		}
	}
	a.Stderr.Print(fmt.Sprintf("  The branch %s is in %s", ui.Green(prose.Line(run.GetBranch())), prose.Line(root)))
	return nil
}

func createBranch(ctx context.Context, c *client.Client, run *pb.Run, repo git.Repo) error {
	if err := CheckFree(ctx, repo, run.GetBranch()); err != nil {
		return err
	}
	bundle, err := os.CreateTemp("", "greenlight-bundle-")
	if err != nil {
		return err
	}
	defer os.Remove(bundle.Name())
	err = c.Download(ctx, run, pb.Artifact_ARTIFACT_BUNDLE, run.GetDelivery().GetBundle(), bundle)
	if err := errors.Join(err, bundle.Close()); err != nil {
		return err
	}
	if _, err := repo.Run(ctx, "bundle", "unbundle", bundle.Name()); err != nil {
		return err
	}
	const mustNotExist = "" // as the ref's old value
	_, err = repo.Run(ctx, "-c", "core.filesRefLockTimeout=2000", "update-ref", "-m", "greenlight: run "+run.GetId(),
		"--", "refs/heads/"+run.GetBranch(), run.GetDelivery().GetCommit(), mustNotExist)
	return err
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
