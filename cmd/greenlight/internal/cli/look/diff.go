package look

import (
	"context"
	"fmt"
	"io"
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
			return printRevision(ctx, a, c, run, revision)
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
		}
		return a.Stdout.PatchFrom(func(w io.Writer) error { return c.DownloadPatch(ctx, run, w) })
	}
	command = a.OnRun("diff ID", "Print a run's work as a patch", app.NoWorkers, diff)
	command.Flags().Uint32Var(&revision, "revision", 0, "print the revision of this `number`")
	command.Flags().BoolVar(&sinceLast, "since-last", false, "only what has changed since the last diff that a person answered")
	command.MarkFlagsMutuallyExclusive("revision", "since-last")
	option.TypedOnly(command.Flags(), "revision", "since-last")
	return command
}

// printRevision prints the patch of one revision, against the base of that time. With --json it prints the revision.
func printRevision(ctx context.Context, a *app.App, c *client.Client, run *pb.Run, number uint32) error {
	revision := runs.Revision(run, number)
	if revision == nil {
		return fmt.Errorf("run %s has no revision %d; `greenlight show %[1]s` lists them", run.GetId(), number)
	}
	if a.JSON {
		return app.PrintJSON(revision)
	}
	request := &pb.DownloadArtifactRequest{RunId: run.GetId(), Artifact: pb.Artifact_ARTIFACT_PATCH, Revision: number}
	stream, err := c.DownloadArtifact(ctx, request)
	if err != nil {
		return err
	}
	return a.Stdout.PatchFrom(func(w io.Writer) error { return client.CopyStream(w, stream.Recv) })
}

// printInterdiff does not count as having shown the gate, as it is only a part of it.
func printInterdiff(ctx context.Context, a *app.App, c *client.Client, run *pb.Run) error {
	since := run.GetDiff().GetSinceLast()
	if since == nil {
		return fmt.Errorf("run %s has no earlier diff to compare with; `greenlight diff %[1]s` gives the whole", run.GetId())
	}
	a.Stderr.Prose(strings.TrimSpace("Changed " + report.SinceLast(run) + ". " + report.MovedBase(run)))
	if since.GetPatch() == nil {
		return nil
	}
	return a.Stdout.PatchFrom(func(w io.Writer) error {
		return c.Download(ctx, run, pb.Artifact_ARTIFACT_INTERDIFF, since.GetPatch(), w)
	})
}

// hasUnreportedWork reports whether a run with no diff may have changed files all the same.
func hasUnreportedWork(run *pb.Run) bool {
	if run.GetDiff() != nil || runs.Final(run) {
		return false
	}
	return run.GetFork() != nil || run.GetState() == pb.RunState_RUN_STATE_EXECUTING
}
