package decide

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/editor"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
)

// ApproveCommand makes `greenlight approve`.
func ApproveCommand(a *app.App) *cobra.Command {
	var f answerFlags
	var edit bool
	approve := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		approval, err := pending(ctx, a, c, run, f.approval, pb.Answer_ANSWER_APPROVE)
		if err != nil {
			return err
		}
		// Delivery needs no model.
		if f.detach || run.GetState() == pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL {
			if err := c.Ready(f.detach); err != nil {
				return err
			}
		}
		request := &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: approval, Message: f.message}
		text := run.GetApproval().GetText()
		var edited editor.EditedPlan
		if edit {
			edited, err = editor.Plan(ctx, run)
			if err != nil {
				return err
			}
			request.EditedPlan = edited.Plan
			text = report.Plan(run, edited.Plan)
		}
		if approval == run.GetApproval().GetId() {
			a.Stderr.Print(ui.Bold("Approving " + approval + " of run " + run.GetId()))
			a.Stderr.Text(text)
		}
		response, err := c.Approve(ctx, request)
		if edit {
			edited.Done(a.Stderr, err)
		}
		if err != nil {
			return err
		}
		return followAnswer(ctx, a, c, response.GetRun(), f.detach)
	}
	command := a.OnRun("approve ID", "Approve the plan or the diff that waits", app.WithWorkers, approve)
	command.Flags().BoolVar(&edit, "edit", false, "change the plan in $VISUAL or $EDITOR first")
	option.TypedOnly(command.Flags(), "edit")
	app.MessageFlag(command.Flags(), &f.message, "a `remark`, for the record")
	f.pinFlag(command.Flags())
	app.DetachFlag(command.Flags(), &f.detach)
	return command
}
