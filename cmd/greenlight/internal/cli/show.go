package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/page"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

func (a *app) showCommand() *cobra.Command {
	var (
		html, trajectory bool
		output           string
	)
	command := a.onRun("show ID", "Show a run: its plans, its work and what it waits for", false, func(ctx context.Context, c *client, run *pb.Run) error {
		switch {
		case html:
			return writeTo(output, func(w io.Writer) error { return c.writePage(ctx, run, w) })
		case trajectory:
			return writeTo(output, func(w io.Writer) error { return c.download(ctx, run, pb.Artifact_ARTIFACT_TRAJECTORY, nil, w) })
		case a.json:
			return printJSON(run)
		}
		a.stdout.Run(run)
		return nil
	})
	command.PreRunE = func(*cobra.Command, []string) error {
		switch {
		case html && (trajectory || a.json && !a.fromEnv["json"]):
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
	for _, name := range []string{"html", "trajectory", "output"} {
		_ = flags.SetAnnotation(name, flagOnly, []string{})
	}
	return command
}

// writeTo gives write the named file, or standard output for "" and "-".
func writeTo(name string, write func(io.Writer) error) error {
	if name == "" || name == "-" {
		return write(os.Stdout)
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	return file.Close()
}

func (c *client) writePage(ctx context.Context, run *pb.Run, w io.Writer) error {
	open := func(artifact pb.Artifact, blob *pb.Blob) io.ReadCloser {
		r, w := io.Pipe()
		go func() { w.CloseWithError(c.download(ctx, run, artifact, blob, w)) }()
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
