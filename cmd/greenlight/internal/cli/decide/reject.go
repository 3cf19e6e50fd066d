package decide

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// RejectCommand makes `greenlight reject`.
func RejectCommand(a *app.App) *cobra.Command {
	var f answerFlags
	reject := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		approval, err := pending(ctx, a, c, run, f.approval, pb.Answer_ANSWER_REJECT)
		if err != nil {
			return err
		}
		response, err := c.Reject(ctx, &pb.RejectRequest{RunId: run.GetId(), ApprovalId: approval, Message: f.message})
		if err != nil {
			return err
		}
		follow.MarkAnswered(a, run)
		a.Stderr.Outcome(response.GetRun())
		return a.Conclude(response.GetRun(), "")
	}
	command := a.OnRun("reject ID", "Reject the plan or the diff, and end the run", app.NoWorkers, reject)
	app.MessageFlag(command.Flags(), &f.message, "the `reason`, for the record")
	f.pinFlag(command.Flags())
	return command
}
