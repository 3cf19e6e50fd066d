// Package look holds the commands that show runs and their work.
package look

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// WatchCommand makes `greenlight watch`.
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
	command := a.OnRun("watch ID", "Follow a run, and resume it if it was interrupted", app.WithWorkers, watch)
	app.DetachFlag(command.Flags(), &detach)
	option.TypedOnly(command.Flags(), "detach") // a variable is for the commands that start work, which point here
	return command
}
