package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// onRun makes a command that acts on the run named by its one argument.
func (a *app) onRun(use, short string, work bool, act func(context.Context, *client, *pb.Run) error) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short, ValidArgsFunction: a.completeID,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("give one run's id, or the start of it: greenlight %s; `greenlight list` shows them", use)
			}
			c, err := a.connect(command.Context(), work)
			if err != nil {
				return err
			}
			defer c.close()
			run, err := c.find(command.Context(), args[0])
			if err != nil {
				return err
			}
			return act(command.Context(), c, run)
		},
	}
}

// answerFlags are those of the commands that answer for a person.
type answerFlags struct {
	approval, message string
	detach            bool
}

func (f *answerFlags) pinFlag(flags *pflag.FlagSet) {
	flags.StringVar(&f.approval, "approval", "", "answer only the approval with this `id`, the one that you read")
}

func (f *answerFlags) messageFlag(flags *pflag.FlagSet, usage string) {
	flags.StringVarP(&f.message, "message", "m", "", usage)
	option.TypedOnly(flags, "message")
}

// pending is the approval to answer: the pinned one, or else the one that waits, if the person can have meant it.
func (a *app) pending(ctx context.Context, c *client, run *pb.Run, pinned string, answer pb.Answer) (string, error) {
	switch {
	case pinned != "":
		return pinned, nil
	case run.GetApproval() == nil:
		return "", fmt.Errorf("run %s waits for no approval; its state is: %s", run.GetId(), ui.State(run.GetState()))
	}
	return run.GetApproval().GetId(), a.checkSeen(ctx, c, run, answer)
}

// followAnswer follows a run from a person's answer. One that was a repeat can find it at a later gate, which has not been shown.
func (a *app) followAnswer(ctx context.Context, c *client, run *pb.Run, detach bool) error {
	a.markAnswered(run)
	if run.GetApproval() != nil {
		return a.follow(ctx, c, run, followOptions{detach: detach, history: true})
	}
	return a.follow(ctx, c, run, c.sinceFound(detach))
}

func (a *app) approveCommand() *cobra.Command {
	var f answerFlags
	var edit bool
	approve := func(ctx context.Context, c *client, run *pb.Run) error {
		approval, err := a.pending(ctx, c, run, f.approval, pb.Answer_ANSWER_APPROVE)
		if err != nil {
			return err
		}
		// Delivery needs no model.
		if f.detach || run.GetState() == pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL {
			if err := c.ready(f.detach); err != nil {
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
			text = runs.PlanText(run, request.GetEditedPlan())
		}
		if approval == run.GetApproval().GetId() {
			a.stderr.Print(ui.Bold("Approving " + approval + " of run " + run.GetId()))
			a.stderr.Text(text)
		}
		response, err := c.Approve(ctx, request)
		if err != nil {
			return err
		}
		return a.followAnswer(ctx, c, response.GetRun(), f.detach)
	}
	command := a.onRun("approve ID", "Approve the plan or the diff that waits", true, approve)
	command.Flags().BoolVar(&edit, "edit", false, "change the plan in $VISUAL or $EDITOR first")
	option.TypedOnly(command.Flags(), "edit")
	f.pinFlag(command.Flags())
	detachFlag(command.Flags(), &f.detach)
	return command
}

func (a *app) reviseCommand() *cobra.Command {
	var f answerFlags
	revise := func(ctx context.Context, c *client, run *pb.Run) error {
		if strings.TrimSpace(f.message) == "" {
			return errors.New(`say what should be different: greenlight revise ID -m "…"`)
		}
		approval, err := a.pending(ctx, c, run, f.approval, pb.Answer_ANSWER_REVISE)
		if err := cmp.Or(err, c.ready(f.detach)); err != nil {
			return err
		}
		response, err := c.Revise(ctx, &pb.ReviseRequest{RunId: run.GetId(), ApprovalId: approval, Message: f.message})
		if err != nil {
			return err
		}
		return a.followAnswer(ctx, c, response.GetRun(), f.detach)
	}
	command := a.onRun("revise ID -m TEXT", "Send the plan or the diff back with feedback", true, revise)
	f.messageFlag(command.Flags(), "the `text` of the feedback")
	f.pinFlag(command.Flags())
	detachFlag(command.Flags(), &f.detach)
	return command
}

func (a *app) rejectCommand() *cobra.Command {
	var f answerFlags
	reject := func(ctx context.Context, c *client, run *pb.Run) error {
		approval, err := a.pending(ctx, c, run, f.approval, pb.Answer_ANSWER_REJECT)
		if err != nil {
			return err
		}
		response, err := c.Reject(ctx, &pb.RejectRequest{RunId: run.GetId(), ApprovalId: approval, Message: f.message})
		if err != nil {
			return err
		}
		a.markAnswered(run)
		a.stderr.Outcome(response.GetRun())
		return a.conclude(response.GetRun(), "")
	}
	command := a.onRun("reject ID", "Reject the plan or the diff, and end the run", false, reject)
	f.messageFlag(command.Flags(), "the `reason`, for the record")
	f.pinFlag(command.Flags())
	return command
}

func (a *app) cancelCommand() *cobra.Command {
	var f answerFlags
	command := a.onRun("cancel ID", "End a run in any state", false, func(ctx context.Context, c *client, run *pb.Run) error {
		if _, err := c.CancelRun(ctx, &pb.CancelRunRequest{RunId: run.GetId(), Message: f.message}); err != nil {
			return err
		}
		cancelled, err := c.GetRun(ctx, &pb.GetRunRequest{RunId: run.GetId()})
		if err != nil {
			return err
		}
		// Until its work has stopped and been counted. Its history can be long, and is not read.
		return a.follow(ctx, c, cancelled.GetRun(), followOptions{before: run, after: cancelled.GetWatchAfter()})
	})
	f.messageFlag(command.Flags(), "the `reason`, for the record")
	return command
}

func (a *app) continueCommand() *cobra.Command {
	var (
		f       answerFlags
		limits  option.Limits
		command *cobra.Command
	)
	command = a.onRun("continue ID", "Restart a run that needs attention", true, func(ctx context.Context, c *client, run *pb.Run) error {
		if runs.Working(run) {
			return fmt.Errorf("run %s does not need attention; to take up an interrupted run: greenlight watch %[1]s", run.GetId())
		}
		totals, err := limits.Read(command.Flags())
		if err != nil {
			return err
		}
		if f.detach || run.GetDelivery() == nil { // a push needs no model
			if err := c.ready(f.detach); err != nil {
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
		a.tellCaps(totals, response.GetRun())
		return a.follow(ctx, c, response.GetRun(), c.sinceFound(f.detach))
	})
	command.Long = "Restart a run that needs attention, from where it stopped.\nThe limits are new totals. " +
		"One that is used up and not given grows by its first value."
	f.messageFlag(command.Flags(), "`guidance` for the model")
	limits.Add(command.Flags(), true)
	detachFlag(command.Flags(), &f.detach)
	return command
}
