package decide

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// CancelCommand makes `greenlight cancel`.
func CancelCommand(a *app.App) *cobra.Command {
	var message string
	cancel := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if _, err := c.CancelRun(ctx, &pb.CancelRunRequest{RunId: run.GetId(), Message: message}); err != nil {
			return err
		}
		cancelled, err := c.GetRun(ctx, &pb.GetRunRequest{RunId: run.GetId()})
		if err != nil {
			return err
		}
		// Follow it until its work has stopped and been counted. Its history can be long, and is not read.
		return follow.Run(ctx, a, c, cancelled.GetRun(), follow.Options{Before: run, After: cancelled.GetWatchAfter()})
	}
	command := a.OnRun("cancel ID", "End a run in any state", app.NoWorkers, cancel)
	app.MessageFlag(command.Flags(), &message, "the `reason`, for the record")
	return command
}
