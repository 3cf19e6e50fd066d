package look

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report/page"
)

// ShowCommand makes `greenlight show`.
func ShowCommand(a *app.App) *cobra.Command {
	var (
		html, trajectory bool
		output           string
	)
	show := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		if !trajectory {
			follow.MarkSeen(a, run)
		}
		switch {
		case html:
			return app.Save(output, func(w *os.File) error { return writePage(ctx, c, run, w) })
		case trajectory:
			return app.Save(output, func(w *os.File) error { return c.Download(ctx, run, pb.Artifact_ARTIFACT_TRAJECTORY, nil, w) })
		case a.JSON:
			run.Drift = follow.Drift(ctx, c, run)
			return app.PrintJSON(run)
		}
		a.Stdout.Run(run)
		follow.ShowDrift(ctx, a.Stdout, c, run)
		return nil
	}
	command := a.OnRun("show ID", "Show a run: its plans, its work and what it waits for", app.NoWorkers, show)
	command.PreRunE = func(command *cobra.Command, _ []string) error {
		askedForJSON := a.JSON && option.Typed(command.Flags(), "json")
		switch {
		case html && (trajectory || askedForJSON):
			return errors.New("--html cannot go with --trajectory or --json; give one of them")
		case output != "" && !html && !trajectory:
			return errors.New("--output needs --html or --trajectory")
		}
		return nil
	}
	flags := command.Flags()
	flags.BoolVar(&html, "html", false, "write a report, as one self-contained web page")
	flags.BoolVar(&trajectory, "trajectory", false, "write every state, prompt, reply and tool result, as JSON Lines")
	flags.StringVarP(&output, "output", "o", "", "write either to this `file` (default: standard output)")
	option.TypedOnly(flags, "html", "trajectory", "output")
	return command
}

func writePage(ctx context.Context, c *client.Client, run *pb.Run, w io.Writer) error {
	open := func(artifact pb.Artifact, blob *pb.Blob) io.ReadCloser {
		r, w := io.Pipe()
		go func() { w.CloseWithError(c.Download(ctx, run, artifact, blob, w)) }()
		return r
	}
	patch := io.MultiReader()
	// A patch that came after the run was read is not the one that its verdict is about.
	if blob := run.GetDiff().GetPatch(); blob != nil {
		download := open(pb.Artifact_ARTIFACT_PATCH, blob)
		defer download.Close()
		patch = download
	}
	trajectory := open(pb.Artifact_ARTIFACT_TRAJECTORY, nil)
	defer trajectory.Close()
	return page.Write(w, run, patch, trajectory, time.Now())
}
