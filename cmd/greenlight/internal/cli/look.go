package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

func (a *app) watchCommand() *cobra.Command {
	var detach bool
	watch := func(ctx context.Context, c *client, run *pb.Run) error {
		if detach {
			if err := c.ready(detach); err != nil {
				return err
			}
		}
		return a.follow(ctx, c, run, followOptions{history: true, detach: detach})
	}
	command := a.onRun("watch ID", "Follow a run, and resume it if it was interrupted", true, watch)
	detachFlag(command.Flags(), &detach)
	option.TypedOnly(command.Flags(), "detach") // a variable is for the commands that start work, which point here
	return command
}

func (a *app) diffCommand() *cobra.Command {
	return a.onRun("diff ID", "Print a run's work as a patch", false, func(ctx context.Context, c *client, run *pb.Run) error {
		if a.json || run.GetApproval().GetGate() == pb.Gate_GATE_DIFF {
			a.markSeen(run)
		}
		switch {
		case a.json:
			return printJSON(run)
		case run.GetDiff() == nil && !runs.Final(run) && (run.GetFork() != nil || run.GetState() == pb.RunState_RUN_STATE_EXECUTING):
			a.stderr.Print("Run " + run.GetId() + " has no diff until it has carried out its plan, or paused in it.")
			return nil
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
	text := prose.Visible(strings.TrimSuffix(patch.String(), "\n"))
	screen.Patch(strings.Split(text, "\n"))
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
		}
		if err != nil {
			return err
		}
	}
}

// completeID offers the shell the ids of recent runs.
func (a *app) completeID(command *cobra.Command, args []string, typed string) (ids []cobra.Completion, _ cobra.ShellCompDirective) {
	ctx, stop := context.WithTimeout(command.Context(), 3*time.Second)
	defer stop()
	if len(args) > 0 || option.FromEnvironment(command.Flags()) != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if c, err := a.connect(ctx, false); err == nil {
		defer c.close()
		found, _ := c.ListRuns(ctx, &pb.ListRunsRequest{IdPrefix: typed})
		for _, run := range found.GetRuns() {
			ids = append(ids, cobra.CompletionWithDesc(run.GetId(), ui.State(run.GetState())+": "+prose.Line(run.GetSpec().GetTask())))
		}
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
