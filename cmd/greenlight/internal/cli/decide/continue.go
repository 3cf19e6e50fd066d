package decide

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// ContinueCommand makes `greenlight continue`.
func ContinueCommand(a *app.App) *cobra.Command {
	var (
		f       answerFlags
		limits  option.Limits
		command *cobra.Command
	)
	restart := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if runs.Working(run) {
			return fmt.Errorf("run %s does not need attention; to take up an interrupted run: greenlight watch %[1]s", run.GetId())
		}
		totals, err := limits.Read(command.Flags())
		if err != nil {
			return err
		}
		if f.detach || run.GetDelivery() == nil { // a push needs no model
			if err := c.Ready(f.detach); err != nil {
				return err
			}
		}
		response, err := c.ContinueRun(ctx, &pb.ContinueRunRequest{
			RunId:      run.GetId(),
			Message:    f.message,
			Limits:     totals,
			UpdateTime: run.GetUpdateTime(),
		})
		if err != nil {
			return err
		}
		follow.TellCaps(a, totals, response.GetRun())
		return follow.Run(ctx, a, c, response.GetRun(), follow.SinceFound(c, f.detach))
	}
	command = a.OnRun("continue ID", "Restart a run that needs attention", app.WithWorkers, restart)
	app.MessageFlag(command.Flags(), &f.message, "`guidance` for the model, or the answer to its question")
	limits.Add(command.Flags(), true)
	app.DetachFlag(command.Flags(), &f.detach)
	return command
}
