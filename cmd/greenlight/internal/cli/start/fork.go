package start

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// ForkCommand makes `greenlight fork`.
func ForkCommand(a *app.App) *cobra.Command {
	var (
		request = &pb.ForkRunRequest{IdempotencyKey: rand.Text()}
		f       Flags
		labels  []string
		command *cobra.Command
	)
	fork := func(ctx context.Context, c *client.Client, run *pb.Run) (err error) {
		if !command.Flags().Changed("step") {
			return errors.New("say how many of the plan's steps to take over, " +
				"as in --step 2; `greenlight show " + run.GetId() + "` numbers them")
		}
		request.Limits, err = f.limits.Read(command.Flags())
		if err != nil {
			return err
		}
		request.Labels, err = app.ReadLabels(labels)
		if err != nil {
			return err
		}
		if err := c.Ready(f.detach); err != nil {
			return err
		}
		request.RunId = run.GetId()
		request.AutoApprove = f.gates.read(command.Flags())
		response, err := c.ForkRun(ctx, request)
		if err != nil {
			return err
		}
		follow.TellLowered(a, &pb.RunSpec{AutoApprove: request.GetAutoApprove(), Limits: request.GetLimits()}, response.GetRun())
		return follow.Run(ctx, a, c, response.GetRun(), follow.Options{History: true, Detach: f.detach})
	}
	command = a.OnRun("fork ID", "Start a new run from where another stood after a step", app.WithWorkers, fork)
	flags := command.Flags()
	flags.Uint32Var(&request.Step, "step", 0, "the `number` of steps to take over; 0 carries out the plan afresh")
	flags.Uint32Var(&request.Plan, "plan", 0, "the `number` of the plan (default: the last that was approved)")
	app.MessageFlag(flags, &request.Message, "`guidance` for the model")
	flags.StringVar(&request.Model, "model", "", "the `name` of another model, for every role")
	flags.StringVar(&request.Branch, "branch", "", "the `name` of the new branch (default greenlight/<id>)")
	flags.StringArrayVar(&labels, "label", nil, "`KEY=VALUE` by which list finds the new run; repeatable")
	f.gates.add(flags)
	// A variable that is meant for new runs does not replace what this one had.
	flags.VisitAll(func(flag *pflag.Flag) { option.TypedOnly(flags, flag.Name) })
	f.limits.Add(flags, true)
	app.DetachFlag(flags, &f.detach)
	return command
}
