package decide

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// ReviseCommand makes `greenlight revise`.
func ReviseCommand(a *app.App) *cobra.Command {
	var f answerFlags
	revise := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if strings.TrimSpace(f.message) == "" {
			return errors.New(`say what should be different: greenlight revise ID -m "…"`)
		}
		approval, err := pending(ctx, a, c, run, f.approval, pb.Answer_ANSWER_REVISE)
		if err != nil {
			return err
		}
		if err := c.Ready(f.detach); err != nil {
			return err
		}
		response, err := c.Revise(ctx, &pb.ReviseRequest{RunId: run.GetId(), ApprovalId: approval, Message: f.message})
		if err != nil {
			return err
		}
		return followAnswer(ctx, a, c, response.GetRun(), f.detach)
	}
	command := a.OnRun("revise ID -m TEXT", "Send the plan or the diff back with feedback", app.WithWorkers, revise)
	app.MessageFlag(command.Flags(), &f.message, "the `text` of the feedback")
	f.pinFlag(command.Flags())
	app.DetachFlag(command.Flags(), &f.detach)
	return command
}
