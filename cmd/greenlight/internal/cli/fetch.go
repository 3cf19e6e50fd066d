package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

func (a *app) fetchCommand() *cobra.Command {
	var dir, branch string
	fetch := func(ctx context.Context, c *client, run *pb.Run) error {
		if run.GetDelivery() == nil {
			return fmt.Errorf("run %s has delivered no branch; its state is: %s", run.GetId(), ui.State(run.GetState()))
		}
		if source.IsURL(dir) {
			return errors.New("--repo must be a local clone here, not a URL")
		}
		// The repository that the user stands in comes before the one that the run came from.
		if dir == "" && !holdsBase(ctx, ".", run) {
			dir = origin(ctx, run)
		}
		root, err := source.Root(ctx, cmp.Or(dir, "."))
		if err != nil {
			return err
		}
		head := run.GetSource().GetHead()
		if head != "" && !holdsBase(ctx, root, run) {
			return fmt.Errorf("%s lacks commit %.10s, on which the run builds; run `git fetch` there, or give --repo a clone of %s",
				root, head, run.GetSource().GetOrigin())
		}
		run.Branch = cmp.Or(branch, run.GetBranch())
		if err := a.importBranch(ctx, c, run, root); err != nil {
			return err
		}
		return a.conclude(run, run.GetBranch())
	}
	command := a.onRun("fetch ID", "Add a run's branch to a local repository", false, fetch)
	command.Flags().StringVar(&dir, "repo", "", "the repository's `folder` (default: this one, or the one that the run came from)")
	command.Flags().StringVar(&branch, "branch", "", "another `name` for the branch")
	option.TypedOnly(command.Flags(), "repo", "branch")
	return command
}

func holdsBase(ctx context.Context, dir string, run *pb.Run) bool {
	head := run.GetSource().GetHead()
	return head != "" && git.Repo{Dir: dir}.Commit(ctx, head) != ""
}

// origin is the repository on this machine that a run came from, or "".
func origin(ctx context.Context, run *pb.Run) string {
	dir := run.GetSource().GetOrigin()
	if !filepath.IsAbs(dir) {
		return ""
	}
	root, _ := source.Root(ctx, dir)
	if root != dir || run.GetSource().GetHead() != "" && !holdsBase(ctx, dir, run) {
		return ""
	}
	return dir
}

// importIfLocal imports a delivered branch if its repository is here, and otherwise says how to.
func (a *app) importIfLocal(ctx context.Context, c *client, run *pb.Run) error {
	root := origin(ctx, run)
	if root == "" {
		a.stderr.Print("  To get it, in a clone of the repository: greenlight fetch " + run.GetId())
		return nil
	}
	if err := withRetries(ctx, func() error { return a.importBranch(ctx, c, run, root) }); err != nil {
		return fmt.Errorf("%w\nThe result is kept: greenlight fetch %s --branch NAME", err, run.GetId())
	}
	return nil
}

// isImported reports whether a run's commit is on some branch of its repository, as after a merge or further work.
func isImported(ctx context.Context, run *pb.Run) bool {
	root := origin(ctx, run)
	if root == "" {
		return false
	}
	// The error is ignored, as git fails for a commit that it does not have.
	holder, _ := git.Repo{Dir: root}.Run(ctx, "for-each-ref", "--count=1", "--contains="+run.GetDelivery().GetCommit(), "refs/heads")
	return holder != ""
}

// importBranch adds objects and one new ref. The files, the index and HEAD stay as they are.
func (a *app) importBranch(ctx context.Context, c *client, run *pb.Run, root string) error {
	repo := git.Repo{Dir: root}
	branch := run.GetBranch()
	commit := run.GetDelivery().GetCommit()
	if repo.Commit(ctx, "refs/heads/"+branch) != commit {
		// Here and below, another follower of the run may have made the branch meanwhile.
		if err := checkFree(ctx, repo, branch); err != nil && repo.Commit(ctx, "refs/heads/"+branch) != commit {
			return err
		}
		bundle, err := os.CreateTemp("", "greenlight-bundle-")
		if err != nil {
			return err
		}
		defer os.Remove(bundle.Name())
		err = c.download(ctx, run, pb.Artifact_ARTIFACT_BUNDLE, run.GetDelivery().GetBundle(), bundle)
		if err := errors.Join(err, bundle.Close()); err != nil {
			return err
		}
		if _, err := repo.Run(ctx, "bundle", "unbundle", bundle.Name()); err != nil {
			return err
		}
		// The empty old value makes git refuse a branch that exists.
		_, err = repo.Run(ctx, "-c", "core.filesRefLockTimeout=2000",
			"update-ref", "-m", "greenlight: run "+run.GetId(), "--", "refs/heads/"+branch, commit, "")
		if err != nil && repo.Commit(ctx, "refs/heads/"+branch) != commit {
			return err
		}
	}
	a.stderr.Print(fmt.Sprintf("  The branch %s is in %s", ui.Green(prose.Line(branch)), prose.Line(root)))
	return nil
}

// checkFree says why a repository cannot get a new branch of this name, if it cannot.
func checkFree(ctx context.Context, repo git.Repo, branch string) error {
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
