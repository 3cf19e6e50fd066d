package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

func (a *app) listCommand() *cobra.Command {
	var limit uint32
	var waiting bool
	command := &cobra.Command{Use: "list", Short: "List runs, newest first", Args: cobra.NoArgs, RunE: func(command *cobra.Command, _ []string) error {
		c, err := a.connect(command.Context(), false)
		if err != nil {
			return err
		}
		defer c.close()
		request, all := new(pb.ListRunsRequest), new(pb.ListRunsResponse)
		if waiting {
			request.States = []pb.RunState{pb.RunState_RUN_STATE_AWAITING_PLAN_APPROVAL, pb.RunState_RUN_STATE_AWAITING_DIFF_APPROVAL, pb.RunState_RUN_STATE_NEEDS_ATTENTION}
		}
		for more := true; more; more = all.GetNextPageToken() != "" && (limit == 0 || len(all.GetRuns()) < int(limit)) {
			if request.PageSize, request.PageToken = 1000, all.GetNextPageToken(); limit > 0 {
				request.PageSize = min(1000, limit-uint32(len(all.GetRuns())))
			}
			page, err := c.ListRuns(command.Context(), request)
			if err != nil {
				return err
			}
			all.Runs, all.NextPageToken = append(all.Runs, page.GetRuns()...), page.GetNextPageToken()
		}
		switch {
		case a.json:
			return printJSON(all)
		case len(all.GetRuns()) == 0:
			a.stderr.Print("No runs.")
		default:
			a.stdout.List(all.GetRuns())
		}
		if all.GetNextPageToken() != "" {
			a.stderr.Print(ui.Faint("There are older runs; --limit 0 lists all."))
		}
		return nil
	}}
	command.Flags().Uint32Var(&limit, "limit", 50, "the `number` of runs to list, or 0 for all")
	command.Flags().BoolVar(&waiting, "waiting", false, "only runs that wait for a person")
	return command
}

func (a *app) showCommand() *cobra.Command {
	return a.onRun("show ID", "Show a run: its plans, its work and what it waits for", false, func(_ context.Context, _ *client, run *pb.Run) error {
		if a.json {
			return printJSON(run)
		}
		a.stdout.Run(run)
		return nil
	})
}

func (a *app) watchCommand() *cobra.Command {
	return a.onRun("watch ID", "Follow a run, and resume it if it was interrupted", true, func(ctx context.Context, c *client, run *pb.Run) error {
		return a.follow(ctx, c, run, following{history: true})
	})
}

func (a *app) diffCommand() *cobra.Command {
	return a.onRun("diff ID", "Print a run's work as a patch", false, func(ctx context.Context, c *client, run *pb.Run) error {
		switch {
		case a.json:
			return printJSON(run)
		case run.GetDiff().GetPatch() == nil:
			a.stderr.Print("Run " + run.GetId() + " has changed nothing.")
			return nil
		case a.stdout.Terminal:
			return showPatch(ctx, c, run, a.stdout)
		}
		return c.download(ctx, run, pb.Artifact_ARTIFACT_PATCH, run.GetDiff().GetPatch(), os.Stdout)
	})
}

func showPatch(ctx context.Context, c *client, run *pb.Run, screen *ui.Screen) error {
	var patch strings.Builder
	err := c.download(ctx, run, pb.Artifact_ARTIFACT_PATCH, run.GetDiff().GetPatch(), &patch)
	screen.Patch(strings.Split(runs.Visible(strings.TrimSuffix(patch.String(), "\n")), "\n"))
	return err
}

func (c *client) download(ctx context.Context, run *pb.Run, artifact pb.Artifact, blob *pb.Blob, w io.Writer) error {
	stream, err := c.DownloadArtifact(ctx, &pb.DownloadArtifactRequest{RunId: run.GetId(), Artifact: artifact, Sha256: blob.GetSha256()})
	if err != nil {
		return err
	}
	return copyStream(w, stream.Recv)
}

func copyStream[Part interface{ GetData() []byte }](w io.Writer, receive func() (Part, error)) error {
	for {
		part, err := receive()
		if err == nil {
			_, err = w.Write(part.GetData())
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// completeID offers the shell the ids of recent runs.
func (a *app) completeID(command *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	ctx, stop := context.WithTimeout(command.Context(), 3*time.Second)
	defer stop()
	if len(args) > 0 || a.readEnvironment(command.Flags()) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if c, err := a.connect(ctx, false); err == nil {
		defer c.close()
		found, _ := c.ListRuns(ctx, &pb.ListRunsRequest{IdPrefix: typed})
		for _, run := range found.GetRuns() {
			ids = append(ids, cobra.CompletionWithDesc(run.GetId(), ui.State(run.GetState())+": "+runs.Line(run.GetSpec().GetTask())))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
