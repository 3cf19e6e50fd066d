package look

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
)

// DiffCommand makes `greenlight diff`.
func DiffCommand(a *app.App) *cobra.Command {
	var sinceLast bool
	var revision uint32
	var command *cobra.Command
	diff := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if command.Flags().Changed("revision") {
			return showRevision(ctx, a, c, run, revision)
		}
		if sinceLast && !a.JSON {
			return printInterdiff(ctx, a, c, run)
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
	command.Flags().BoolVar(&sinceLast, "since-last", false, "only what has changed since the last diff that a person answered")
	command.MarkFlagsMutuallyExclusive("revision", "since-last")
	option.TypedOnly(command.Flags(), "revision", "since-last")
	return command
}

// printInterdiff does not count as having shown the gate, as it is only a part of it.
func printInterdiff(ctx context.Context, a *app.App, c *client.Client, run *pb.Run) error {
	since := run.GetDiff().GetSinceLast()
	if since == nil {
		return fmt.Errorf("run %s has no earlier diff to compare with; `greenlight diff %[1]s` gives the whole", run.GetId())
	}
	a.Stderr.Prose(strings.TrimSpace("Changed " + report.SinceLast(run) + ". " + report.MovedBase(run)))
	switch {
	case since.GetPatch() == nil:
		return nil
	case !a.Stdout.Terminal:
		return c.Download(ctx, run, pb.Artifact_ARTIFACT_INTERDIFF, since.GetPatch(), os.Stdout)
	}
	var patch strings.Builder
	err := c.Download(ctx, run, pb.Artifact_ARTIFACT_INTERDIFF, since.GetPatch(), &patch)
	a.Stdout.Patch(report.Patch(patch.String()))
	return err
}

// hasUnreportedWork reports whether a run with no diff may have changed files all the same.
func hasUnreportedWork(run *pb.Run) bool {
	if run.GetDiff() != nil || runs.Final(run) {
		return false
	}
	return run.GetFork() != nil || run.GetState() == pb.RunState_RUN_STATE_EXECUTING
}
