package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/internal/tree"
)

func (a *app) initCommand() *cobra.Command {
	f := &startFlags{spec: &pb.RunSpec{Task: "Try setup and the checks", Kind: pb.RunKind_RUN_KIND_TRIAL, Environment: &pb.Environment{}}}
	var untried bool
	command := &cobra.Command{
		Use:   "init",
		Short: "Detect the image, setup and checks, try them, and write a greenlight.yaml",
		Args:  cobra.NoArgs,
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		ctx := command.Context()
		root, err := source.Root(ctx, f.repo)
		if err != nil {
			return err
		}
		existing, _, err := source.ReadConfig(root)
		if err != nil {
			return err
		}
		if existing != "" {
			a.stderr.Print(prose.Line(filepath.Join(root, existing)) + " exists, and stays as it is.")
		} else if err := a.writeConfig(ctx, f, command.Flags(), filepath.Join(root, source.ConfigName)); err != nil {
			return err
		}
		if untried {
			return a.printSpec(f.spec)
		}
		return a.try(ctx, f, command.Flags(), cmp.Or(existing, source.ConfigName))
	}
	command.Long = command.Short + ".\nIf the file exists, it is only tried. No model is called."
	flags := command.Flags()
	flags.StringVar(&f.repo, "repo", ".", "the repository's `folder`")
	flags.StringArrayVar(&f.spec.Checks, "check", nil, "a check's `command`, in place of a detected one; repeatable")
	a.environmentFlags(f, flags)
	flags.BoolVar(&untried, "no-try", false, "only write the file")
	return command
}

func (a *app) printSpec(spec *pb.RunSpec) error {
	if !a.json {
		return nil
	}
	return printJSON(&pb.Run{Spec: spec})
}

// writeConfig completes the spec from the repository's files, and saves it.
func (a *app) writeConfig(ctx context.Context, f *startFlags, flags *pflag.FlagSet, name string) error {
	if err := a.readSpec(f, flags); err != nil {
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
	if err := project.Complete(f.spec, archive); err != nil {
		return err
	}
	if err := os.WriteFile(name, []byte(project.Write(f.spec)), 0o644); err != nil {
		return err
	}
	a.stderr.Print("Wrote " + prose.Line(name) + ".")
	if n := len(project.Uncovered(f.spec.GetDetection())); n > 0 {
		a.stderr.Prose(ui.Yellow("Its checks leave out " + prose.Count(n, "project") +
			", which it lists. A change there passes untested until you add a check."))
	}
	a.stderr.Print("")
	return nil
}

// try runs setup and the checks. On this machine it has a store of its own,
// so that its executor, which has no model, takes no other run's work.
func (a *app) try(ctx context.Context, f *startFlags, flags *pflag.FlagSet, configName string) (err error) {
	a.trial = true
	if a.server == "" {
		a.dataDir, err = os.MkdirTemp("", "greenlight-init-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(a.dataDir)
	}
	c, run, err := a.create(ctx, f, flags)
	if err != nil {
		return err
	}
	defer c.close()
	trial := &follower{app: a, client: c, run: run, feed: ui.Feed{Screen: a.stderr}, showing: true}
	if err := trial.loop(ctx); err != nil {
		return err
	}
	a.stderr.Status("")
	checkFails := slices.ContainsFunc(trial.run.GetBaseline().GetResults(), func(result *pb.CheckResult) bool {
		return !runs.Passed(result)
	})
	a.stderr.Print("")
	switch {
	case trial.run.GetState() != pb.RunState_RUN_STATE_SUCCEEDED:
		a.stderr.Prose(prose.Indented("", trial.run.GetReason())...)
		a.stderr.Prose("", ui.Red("That does not work yet.")+" Edit "+configName+", and run `greenlight init` again.")
	case checkFails:
		a.stderr.Prose(ui.Yellow("Setup works, and a check fails.") +
			" If the code is not the cause, edit " + configName + " and run `greenlight init` again.")
	default:
		a.stderr.Prose(ui.Green("It works.") + " Commit " + configName + `, then: greenlight run "your task"`)
	}
	return a.conclude(trial.run, "")
}
