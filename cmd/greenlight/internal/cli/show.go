package cli

import (
	"context"

	"github.com/spf13/cobra"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func (a *app) showCommand() *cobra.Command {
	return a.onRun("show ID", "Show a run: its plans, its work and what it waits for", false, func(_ context.Context, _ *client, run *pb.Run) error {
		if a.json {
			return printJSON(run)
		}
		a.stdout.Run(run)
		return nil
	})
}
