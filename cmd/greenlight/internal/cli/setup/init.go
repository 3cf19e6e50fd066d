// Package setup holds the commands that prepare a repository and check a machine.
package setup

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/proto"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/start"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

// InitCommand makes `greenlight init`.
func InitCommand(a *app.App) *cobra.Command {
	f := &start.Flags{Spec: &pb.RunSpec{Task: "Try setup and the checks", Kind: pb.RunKind_RUN_KIND_TRIAL, Environment: &pb.Environment{}}}
	var noTry bool
	command := &cobra.Command{
		Use:   "init",
		Short: "Detect the image, setup and checks, try them, and write a greenlight.yaml",
		Args:  cobra.NoArgs,
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		root, err := source.Root(ctx, f.Repo)
		if err != nil {
			return err
		}
		existing, _, err := source.ReadConfig(root)
		if err != nil {
			return err
		}
		if existing != "" {
			a.Stderr.Print(prose.Line(filepath.Join(root, existing)) + " exists, and stays as it is.")
		} else {
			err = writeConfig(ctx, a, f, command.Flags(), filepath.Join(root, source.ConfigName))
		}
		if err != nil {
			return err
		}
		if noTry {
			return printSpec(a, f.Spec)
		}
		return try(ctx, a, f, command.Flags(), cmp.Or(existing, source.ConfigName))
	}
	flags := command.Flags()
	flags.StringVar(&f.Repo, "repo", ".", "the repository's `folder`")
	flags.StringArrayVar(&f.Spec.Checks, "check", nil, "a check's `command`, in place of a detected one; repeatable")
	f.DefineEnvironment(a, flags)
	flags.BoolVar(&noTry, "no-try", false, "only write the file")
	return command
}

func printSpec(a *app.App, spec *pb.RunSpec) error {
	if !a.JSON {
		return nil
	}
	return app.PrintJSON(&pb.Run{Spec: spec})
}

// writeConfig completes the spec from the repository's files, and saves it.
func writeConfig(ctx context.Context, a *app.App, f *start.Flags, flags *pflag.FlagSet, name string) error {
	if err := start.ReadSpec(a, f, flags); err != nil {
		return err
	}
	file, err := os.CreateTemp("", "greenlight-source-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	err = source.Folder(ctx, filepath.Dir(name), source.Options{}, file)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	archive, err := tree.OpenArchive(file.Name())
	if err != nil {
		return err
	}
	defer archive.Close()
	given := proto.CloneOf(f.Spec.GetEnvironment())
	if err := project.Complete(f.Spec, archive); err != nil {
		return err
	}
	if f.Spec.GetDevContainer().GetFallback() != nil { // it is in use, and stays the one place for those settings
		f.Spec.Environment = given
	} else if unused := runs.DescribeDevContainer(f.Spec); unused != "" {
		a.Stderr.Prose(prose.Line(unused))
	}
	if err := os.WriteFile(name, []byte(project.Write(f.Spec)), 0o644); err != nil {
		return err
	}
	a.Stderr.Print("Wrote " + prose.Line(name) + ".")
	if n := len(project.Uncovered(f.Spec.GetDetection())); n > 0 {
		a.Stderr.Prose(ui.Yellow("Its checks leave out " + prose.Count(n, "project") +
			", which it lists. A change there passes untested until you add a check."))
	}
	a.Stderr.Print("")
	return nil
}

// try runs setup and the checks. On this machine it has a store of its own,
// so that its executor, which has no model, takes no other run's work.
func try(ctx context.Context, a *app.App, f *start.Flags, flags *pflag.FlagSet, configName string) (err error) {
	a.NeedsNoModel = true
	if a.Server == "" {
		a.DataDir, err = os.MkdirTemp("", "greenlight-init-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(a.DataDir)
	}
	c, run, err := start.Create(ctx, a, f, flags)
	if err != nil {
		return err
	}
	defer c.Close()
	run, err = follow.Events(ctx, a, c, run, follow.Options{History: true})
	if err != nil {
		return err
	}
	checkFails := slices.ContainsFunc(run.GetBaseline().GetResults(), func(result *pb.CheckResult) bool {
		return !runs.Passed(result)
	})
	a.Stderr.Print("")
	switch {
	case run.GetState() != pb.RunState_RUN_STATE_SUCCEEDED:
		a.Stderr.Prose(prose.Indented("", run.GetReason())...)
		a.Stderr.Prose("", ui.Red("That does not work yet.")+" Edit "+configName+", and run `greenlight init` again.")
	case checkFails:
		a.Stderr.Prose(ui.Yellow("Setup works, and a check fails.") +
			" If the code is not the cause, edit " + configName + " and run `greenlight init` again.")
	default:
		a.Stderr.Prose(ui.Green("It works.") + " Commit " + configName + `, then: greenlight run "your task"`)
	}
	return a.Conclude(run, "")
}
