package look

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/source"
)

// FetchCommand makes `greenlight fetch`.
func FetchCommand(a *app.App) *cobra.Command {
	var dir, branch string
	fetch := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if run.GetDelivery() == nil {
			return fmt.Errorf("the run has delivered no branch. %s", report.NextStep(run))
		}
		if source.IsURL(dir) {
			return errors.New("--repo must be a local clone here, not a URL")
		}
		root, err := source.Root(ctx, cmp.Or(dir, checkout.Nearest(ctx, run), "."))
		if err != nil {
			return err
		}
		if err := checkout.CheckHoldsBase(ctx, root, run); err != nil {
			return err
		}
		run.Branch = cmp.Or(branch, run.GetBranch())
		if err := checkout.ImportBranch(ctx, a, c, run, root); err != nil {
			return err
		}
		return a.Conclude(run, run.GetBranch())
	}
	command := a.OnRun("fetch ID", "Add a run's branch to a local repository", app.NoWorkers, fetch)
	command.Flags().StringVar(&dir, "repo", "", "the repository's `folder` (default: this one, or the one that the run came from)")
	command.Flags().StringVar(&branch, "branch", "", "another `name` for the branch")
	option.TypedOnly(command.Flags(), "repo", "branch")
	return command
}
