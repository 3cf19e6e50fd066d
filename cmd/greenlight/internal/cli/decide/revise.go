package decide

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A reviser is one call of `greenlight revise`.
type reviser struct {
	*app.App
	answerFlags
	keepPlan, edit, replace bool
	patchFile               string
	files                   []string
	revision                uint32
}

// ReviseCommand makes `greenlight revise`.
func ReviseCommand(a *app.App) *cobra.Command {
	r := &reviser{App: a}
	var command *cobra.Command
	revise := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		given := command.Flags().Changed
		switch {
		case r.replace && !given("patch"):
			return errors.New("--replace goes with --patch")
		case len(r.files) > 0 && !r.edit:
			return errors.New("--file goes with --edit")
		case given("patch"):
			return r.sendPatchFile(ctx, c, run)
		case r.edit:
			return r.sendEdit(ctx, c, run)
		case given("revision"):
			return r.goBack(ctx, c, run)
		}
		return r.sendFeedback(ctx, c, run)
	}
	command = a.OnRun("revise ID -m TEXT", "Send the plan or the diff back with feedback, or correct the diff", app.WithWorkers, revise)
	flags := command.Flags()
	app.MessageFlag(flags, &r.message, "the `text` of the feedback; with a patch or a revision, a note for the record")
	flags.BoolVar(&r.keepPlan, "keep-plan", false, "send the feedback on a diff to the executor, with no new plan")
	flags.BoolVar(&r.edit, "edit", false, "change the diff's files in $VISUAL or $EDITOR")
	flags.StringArrayVar(&r.files, "file", nil, "with --edit, a `path` to open in their place, from the repository's root (repeatable)")
	flags.StringVar(&r.patchFile, "patch", "", "a `file` with your own patch on top of the diff; - is standard input")
	flags.BoolVar(&r.replace, "replace", false, "the patch is against the base, and takes the place of the whole diff")
	flags.Uint32Var(&r.revision, "revision", 0, "go back to the revision of this `number`")
	option.TypedOnly(flags, "keep-plan", "edit", "file", "patch", "replace", "revision")
	command.MarkFlagsMutuallyExclusive("keep-plan", "edit", "patch", "revision")
	r.pinFlag(flags)
	app.DetachFlag(flags, &r.detach)
	return command
}

func (r *reviser) sendFeedback(ctx context.Context, c *client.Client, run *pb.Run) error {
	if strings.TrimSpace(r.message) == "" {
		return errors.New(`say what should be different: greenlight revise ID -m "…"`)
	}
	approval, err := pending(ctx, r.App, c, run, r.approval, pb.Answer_ANSWER_REVISE)
	if err != nil {
		return err
	}
	if err := c.Ready(r.detach); err != nil {
		return err
	}
	response, err := c.Revise(ctx, &pb.ReviseRequest{RunId: run.GetId(), ApprovalId: approval, Message: r.message, KeepPlan: r.keepPlan})
	if err != nil {
		return err
	}
	return followAnswer(ctx, r.App, c, response.GetRun(), r.detach)
}
