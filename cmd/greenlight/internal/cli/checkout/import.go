package checkout

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/shell"
	"github.com/greenlight/greenlight/internal/source"
)

// AwaitsPush reports whether a run's branch is to be pushed, and has not been.
func AwaitsPush(run *pb.Run) bool {
	return run.GetSpec().GetPublish() != nil && !run.GetDelivery().GetPushed()
}

// ImportInto imports a delivered branch into the clone at root. If root is "", it says how to get the branch.
func ImportInto(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, root string) error {
	if run.GetFollowUp() != nil && AwaitsPush(run) { // the local branch must not go where the remote's may not follow
		return nil
	}
	if root == "" {
		a.Stderr.Print("  " + fetchAdvice(ctx, run))
		return nil
	}
	err := client.WithRetries(ctx, func() error { return ImportBranch(ctx, a, c, run, root) })
	if err != nil {
		return fmt.Errorf("%w\nThe result is kept: greenlight fetch %s --branch NAME", err, run.GetId())
	}
	return nil
}

// fetchAdvice is for a user whose clone, if they stand in one, lacks the commit that a run builds on.
func fetchAdvice(ctx context.Context, run *pb.Run) string {
	here, err := source.Root(ctx, ".")
	local := branch{repo: git.Repo{Dir: here}, run: run}
	if err == nil && local.exists(ctx) {
		return "This clone lacks the commit that it builds on. To get it: git fetch && greenlight fetch " + run.GetId()
	}
	return "To get it, in a clone of the repository: greenlight fetch " + run.GetId()
}

// ImportBranch adds objects, and makes the run's branch or moves it forward. The files, the index and HEAD stay as they are.
func ImportBranch(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, root string) error {
	target := branch{repo: git.Repo{Dir: root}, run: run}
	var err error
	if !target.hasCommit(ctx) {
		err = fetchObjects(ctx, c, run, target.repo)
	}
	if err == nil {
		err = target.update(ctx)
	}
	name := ui.Green(prose.Line(run.GetBranch()))
	if inUse, is := errors.AsType[checkedOutError](err); is {
		a.Stderr.Print(
			fmt.Sprintf("  The branch %s is checked out, so it was not moved. To take the commit:", name),
			fmt.Sprintf("  %s merge --ff-only %.12s", gitIn(ctx, inUse.dir), run.GetDelivery().GetCommit()),
		)
		return nil
	}
	if err != nil {
		return err
	}
	a.Stderr.Print(fmt.Sprintf("  The branch %s is in %s", name, prose.Line(root)))
	return nil
}

// gitIn begins a git command for a worktree, as it is typed from here.
func gitIn(ctx context.Context, dir string) string {
	here, _ := source.Root(ctx, ".") // the user may stand in no repository
	if here == dir {
		return "git"
	}
	return "git -C " + prose.Visible(shell.Quote(dir))
}

func fetchObjects(ctx context.Context, c *client.Client, run *pb.Run, repo git.Repo) error {
	bundle, err := os.CreateTemp("", "greenlight-bundle-")
	if err != nil {
		return err
	}
	defer os.Remove(bundle.Name())
	err = c.Download(ctx, run, pb.Artifact_ARTIFACT_BUNDLE, run.GetDelivery().GetBundle(), bundle)
	if err := errors.Join(err, bundle.Close()); err != nil {
		return err
	}
	_, err = repo.Run(ctx, "bundle", "unbundle", bundle.Name())
	return err
}
