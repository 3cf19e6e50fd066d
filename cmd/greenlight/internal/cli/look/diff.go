package look

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// DiffCommand makes `greenlight diff`.
func DiffCommand(a *app.App) *cobra.Command {
	var revision uint32
	var command *cobra.Command
	diff := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if command.Flags().Changed("revision") {
			return showRevision(ctx, a, c, run, revision)
		}
		if a.JSON || run.GetApproval().GetGate() == pb.Gate_GATE_DIFF {
			follow.MarkSeen(a, run)
		}
		switch {
		case a.JSON:
			return app.PrintJSON(run)
		case hasUnreportedWork(run):
			a.Stderr.Print("Run " + run.GetId() + " has no diff until it has carried out its plan, or paused in it.")
			return nil
		case run.GetDiff().GetPatch() == nil:
			a.Stderr.Print("Run " + run.GetId() + " has changed nothing.")
			return nil
		case a.Stdout.Terminal:
			return follow.ShowPatch(ctx, c, run, a.Stdout)
		default:
			return c.Download(ctx, run, pb.Artifact_ARTIFACT_PATCH, run.GetDiff().GetPatch(), os.Stdout)
		}
	}
	command = a.OnRun("diff ID", "Print a run's work as a patch", app.NoWorkers, diff)
	command.Flags().Uint32Var(&revision, "revision", 0, "print the revision of this `number`")
	option.TypedOnly(command.Flags(), "revision")
	return command
}

// hasUnreportedWork reports whether a run with no diff may have changed files all the same.
func hasUnreportedWork(run *pb.Run) bool {
	if run.GetDiff() != nil || runs.Final(run) {
		return false
	}
	return run.GetFork() != nil || run.GetState() == pb.RunState_RUN_STATE_EXECUTING
}
