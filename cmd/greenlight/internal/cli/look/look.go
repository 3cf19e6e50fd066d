// Package look holds the commands that show runs and their work.
package look

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

func WatchCommand(a *app.App) *cobra.Command {
	var detach bool
	watch := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if detach {
			if err := c.Ready(detach); err != nil {
				return err
			}
		}
		return follow.Run(ctx, a, c, run, follow.Options{History: true, Detach: detach})
	}
	command := a.OnRun("watch ID", "Follow a run, and resume it if it was interrupted", true, watch)
	app.DetachFlag(command.Flags(), &detach)
	option.TypedOnly(command.Flags(), "detach") // a variable is for the commands that start work, which point here
	return command
}

func DiffCommand(a *app.App) *cobra.Command {
	return a.OnRun("diff ID", "Print a run's work as a patch", false, func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if a.JSON || run.GetApproval().GetGate() == pb.Gate_GATE_DIFF {
			follow.MarkSeen(a, run)
		}
		switch {
		case a.JSON:
			return app.PrintJSON(run)
		case run.GetDiff() == nil && !runs.Final(run) && (run.GetFork() != nil || run.GetState() == pb.RunState_RUN_STATE_EXECUTING):
			a.Stderr.Print("Run " + run.GetId() + " has no diff until it has carried out its plan, or paused in it.")
			return nil
		case run.GetDiff().GetPatch() == nil:
			a.Stderr.Print("Run " + run.GetId() + " has changed nothing.")
			return nil
		case a.Stdout.Terminal:
			return follow.ShowPatch(ctx, c, run, a.Stdout)
		}
		return c.Download(ctx, run, pb.Artifact_ARTIFACT_PATCH, run.GetDiff().GetPatch(), os.Stdout)
	})
}
