package decide

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// TellCommand makes `greenlight tell`.
func TellCommand(a *app.App) *cobra.Command {
	tell := func(ctx context.Context, c *client.Client, args []string) error {
		run, err := c.Find(ctx, args[0])
		if err != nil {
			return err
		}
		run, err = c.Tell(ctx, run.GetId(), strings.Join(args[1:], " "))
		if err != nil {
			return err
		}
		a.Stderr.Prose("Run " + run.GetId() + " has the message. Its next model call will hold it.")
		if run.GetState() == pb.RunState_RUN_STATE_VERIFYING && !runs.ReadOnly(run.GetSpec()) {
			a.Stderr.Warn("The work is already being verified. Unless it goes back to the planner, its gate will wait for a person and show this.")
		}
		holder := c.Holder()
		if !holder.Lasting && holder.PID == os.Getpid() {
			a.Stderr.Prose("Nothing works on the run now. To resume it: greenlight watch " + run.GetId())
		}
		return a.Conclude(run, "")
	}
	return &cobra.Command{
		Use:   "tell ID TEXT",
		Short: "Send a message to the model of a working run",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New(`give a run's id and the message: greenlight tell ID "what the model should know"`)
			}
			return nil
		},
		ValidArgsFunction: a.CompleteID,
		RunE:              a.WithClient(tell),
	}
}
