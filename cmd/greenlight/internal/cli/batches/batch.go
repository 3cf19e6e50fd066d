// Package batches holds the command that carries out a file of tasks.
package batches

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/start"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
)

// A batcher carries out a batch, as an ordinary client.
type batcher struct {
	*app.App
	batch.Batch
	client *client.Client
	// defaults are the flags of run.
	defaults          *start.Flags
	file, predictions string
	jobs              uint32
	retryFailed       bool
}

func Command(a *app.App) *cobra.Command {
	command, f := start.Command(a, pb.RunKind_RUN_KIND_CHANGE, &cobra.Command{
		Use: "batch FILE", Short: "Carry out a file of tasks or SWE-bench instances, under one budget",
		Long: "Carry out a file of tasks or SWE-bench instances, one JSON object on each line:\n" +
			`  {"id": "typos", "task": "Fix the typos in the docs", "checks": ["make docs"]}` + "\n" +
			"The flags of run are the defaults for every line. The same command takes up a batch where it stopped.",
	}, nil)
	b := &batcher{App: a, defaults: f}
	command.ValidArgsFunction = nil
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("give one file of tasks: greenlight batch tasks.jsonl")
		}
		b.file = args[0]
		return b.execute(command.Context(), command.Flags())
	}
	flags := command.Flags()
	flags.StringVar(&b.Name, "name", "",
		"the batch's `name`; another starts every task afresh (default: the file's, without its extension)")
	flags.Uint32Var(&b.jobs, "jobs", 4, "the `number` of runs at work at once")
	flags.Float64Var(&b.Budget.Cost, "budget-cost", 0, "the `dollars` that all its runs may spend together; needs the model's --price")
	flags.Uint64Var(&b.Budget.Tokens, "budget-tokens", 0, "the `number` of tokens that they may spend together")
	flags.BoolVar(&b.retryFailed, "retry-failed", false, "give a new run to each task whose last one failed or was cancelled")
	flags.StringVar(&b.predictions, "predictions", "", "a .jsonl `file` to write the patches of SWE-bench instances to")
	for _, name := range []string{"branch", "detach"} {
		_ = flags.MarkHidden(name)
	}
	option.TypedOnly(flags, "branch", "detach", "name")
	return command
}

func (b *batcher) execute(ctx context.Context, flags *pflag.FlagSet) error {
	if err := b.readFlags(flags); err != nil {
		return err
	}
	problems, err := b.readFile(flags)
	if err != nil {
		return err
	}
	b.client, err = b.Connect(ctx, len(problems) == 0)
	if err != nil {
		return cmp.Or(problems.Err(b.file), err)
	}
	defer b.client.Close()
	d := &driver{batcher: b, progress: ui.Progress{Screen: b.Stderr}, uploads: map[revision]*pb.Upload{}, closed: map[string]bool{}}
	if err := d.refresh(ctx); err != nil {
		return cmp.Or(problems.Err(b.file), err)
	}
	b.vet(ctx, problems)
	if err := cmp.Or(ctx.Err(), problems.Err(b.file), b.checkPredictions()); err != nil {
		return err
	}
	counts := fmt.Sprintf("  %s, %d to start", prose.Count(len(b.Tasks), "task"), len(b.Pending()))
	b.Stderr.Prose(ui.Bold("Batch "+prose.Line(b.Name)) + counts)
	err = d.drive(ctx)
	b.Stderr.Status("")
	if err == nil && b.predictions != "" {
		err = b.writePredictions(ctx)
	}
	err = errors.Join(b.report(), err)
	if ctx.Err() != nil {
		b.Stderr.Prose("", ui.Yellow("Interrupted.")+" Nothing is lost: the same command takes up the batch where it stopped.")
		return ctx.Err()
	}
	if err != nil {
		b.Code = app.ExitUsage
		return fmt.Errorf("%s\nThe same command takes up the batch where it stopped", status.Convert(err).Message())
	}
	b.advise()
	if d.undelivered != nil {
		b.Code = app.ExitFailed
	}
	return d.undelivered
}

func (b *batcher) readFlags(flags *pflag.FlagSet) error {
	b.defaults.Spec.Task = "set by each line"
	if err := start.ReadSpec(b.App, b.defaults, flags); err != nil {
		return err
	}
	b.defaults.Spec.Task = ""
	info, err := os.Stat(b.file)
	fromPipe := b.file == "-" || err == nil && info.Mode()&os.ModeNamedPipe != 0
	if fromPipe && b.Name == "" {
		return errors.New("tasks from a pipe need --name, by which a rerun finds their runs")
	}
	if !flags.Changed("name") {
		b.Name = strings.TrimSuffix(filepath.Base(b.file), filepath.Ext(b.file))
	}
	switch {
	case flags.Changed("branch"):
		return errors.New(`each task needs a branch of its own; in place of --branch, give its line a "branch"`)
	case flags.Changed("detach"):
		return errors.New("a batch cannot --detach, as this command starts each task in its turn; stop it when you like, and run it again")
	case b.jobs == 0:
		return errors.New("--jobs must be above 0")
	case flags.Changed("budget-tokens") && b.Budget.Tokens == 0,
		flags.Changed("budget-cost") && (!(b.Budget.Cost > 0) || math.IsInf(b.Budget.Cost, 0)):
		return errors.New("a budget must be a number above 0")
	case b.Name == "" || app.CheckLabels(map[string]string{batch.NameLabel: b.Name}) != nil:
		return errors.New("give the batch a --name of up to 256 bytes of visible text")
	}
	return checkOwnLabels(b.defaults.Spec.GetLabels())
}

func (b *batcher) readFile(flags *pflag.FlagSet) (problems batch.Problems, err error) {
	file := os.Stdin
	if b.file != "-" {
		file, err = os.Open(b.file)
		if err != nil {
			return nil, err
		}
		defer file.Close()
	}
	defaults := project.Task{Ref: b.defaults.Source.Ref, Spec: b.defaults.Spec}
	if flags.Changed("repo") { // or else an instance has its own
		defaults.Repo = b.defaults.Repo
	}
	b.Tasks, problems, err = batch.Read(file, defaults)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.file, err)
	}
	return problems, nil
}
