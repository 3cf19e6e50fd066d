// Package decide holds the commands that answer a run which waits.
package decide

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// answerFlags are those of the commands that answer for a person.
type answerFlags struct {
	approval, message string
	detach            bool
}

func (f *answerFlags) pinFlag(flags *pflag.FlagSet) {
	flags.StringVar(&f.approval, "approval", "", "answer only the approval with this `id`, the one that you read")
}

// pending is the approval to answer: the pinned one, or else the one that waits, if the person can have meant it.
func pending(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, pinned string, answer pb.Answer) (string, error) {
	switch {
	case pinned != "":
		return pinned, nil
	case run.GetApproval() == nil:
		return "", fmt.Errorf("run %s waits for no approval; its state is: %s", run.GetId(), report.StateName(run.GetState()))
	}
	return run.GetApproval().GetId(), follow.CheckSeen(ctx, a, c, run, answer)
}

// followAnswer follows a run from a person's answer. One that was a repeat can find it at a later gate, which has not been shown.
func followAnswer(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, detach bool) error {
	follow.MarkAnswered(a, run)
	if run.GetApproval() != nil {
		return follow.Run(ctx, a, c, run, follow.Options{Detach: detach, History: true})
	}
	return follow.Run(ctx, a, c, run, follow.SinceFound(c, detach))
}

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
		request := &pb.ApproveRequest{RunId: run.GetId(), ApprovalId: approval}
		text := run.GetApproval().GetText()
		if edit {
			request.EditedPlan, err = editPlan(ctx, run)
			if err != nil {
				return err
			}
			text = report.Plan(run, request.GetEditedPlan())
		}
		if approval == run.GetApproval().GetId() {
			a.Stderr.Print(ui.Bold("Approving " + approval + " of run " + run.GetId()))
			a.Stderr.Text(text)
		}
		response, err := c.Approve(ctx, request)
		if err != nil {
			return err
		}
		return followAnswer(ctx, a, c, response.GetRun(), f.detach)
	}
	command := a.OnRun("approve ID", "Approve the plan or the diff that waits", true, approve)
	command.Flags().BoolVar(&edit, "edit", false, "change the plan in $VISUAL or $EDITOR first")
	option.TypedOnly(command.Flags(), "edit")
	f.pinFlag(command.Flags())
	app.DetachFlag(command.Flags(), &f.detach)
	return command
}

func ReviseCommand(a *app.App) *cobra.Command {
	var f answerFlags
	revise := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if strings.TrimSpace(f.message) == "" {
			return errors.New(`say what should be different: greenlight revise ID -m "…"`)
		}
		approval, err := pending(ctx, a, c, run, f.approval, pb.Answer_ANSWER_REVISE)
		if err := cmp.Or(err, c.Ready(f.detach)); err != nil {
			return err
		}
		response, err := c.Revise(ctx, &pb.ReviseRequest{RunId: run.GetId(), ApprovalId: approval, Message: f.message})
		if err != nil {
			return err
		}
		return followAnswer(ctx, a, c, response.GetRun(), f.detach)
	}
	command := a.OnRun("revise ID -m TEXT", "Send the plan or the diff back with feedback", true, revise)
	app.MessageFlag(command.Flags(), &f.message, "the `text` of the feedback")
	f.pinFlag(command.Flags())
	app.DetachFlag(command.Flags(), &f.detach)
	return command
}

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
	command := a.OnRun("reject ID", "Reject the plan or the diff, and end the run", false, reject)
	app.MessageFlag(command.Flags(), &f.message, "the `reason`, for the record")
	f.pinFlag(command.Flags())
	return command
}

func CancelCommand(a *app.App) *cobra.Command {
	var f answerFlags
	command := a.OnRun("cancel ID", "End a run in any state", false, func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if _, err := c.CancelRun(ctx, &pb.CancelRunRequest{RunId: run.GetId(), Message: f.message}); err != nil {
			return err
		}
		cancelled, err := c.GetRun(ctx, &pb.GetRunRequest{RunId: run.GetId()})
		if err != nil {
			return err
		}
		// Until its work has stopped and been counted. Its history can be long, and is not read.
		return follow.Run(ctx, a, c, cancelled.GetRun(), follow.Options{Before: run, After: cancelled.GetWatchAfter()})
	})
	app.MessageFlag(command.Flags(), &f.message, "the `reason`, for the record")
	return command
}

func ContinueCommand(a *app.App) *cobra.Command {
	var (
		f       answerFlags
		limits  option.Limits
		command *cobra.Command
	)
	command = a.OnRun("continue ID", "Restart a run that needs attention", true, func(ctx context.Context, c *client.Client, run *pb.Run) error {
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
	})
	command.Long = "Restart a run that needs attention, from where it stopped.\nThe limits are new totals. " +
		"One that is used up and not given grows by its first value."
	app.MessageFlag(command.Flags(), &f.message, "`guidance` for the model")
	limits.Add(command.Flags(), true)
	app.DetachFlag(command.Flags(), &f.detach)
	return command
}
