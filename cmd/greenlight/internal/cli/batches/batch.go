// Package batches holds the commands that submit a file of tasks, and that show and stop batches.
package batches

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/batch"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/start"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
)

// A batcher submits a file of tasks, and follows them. The gateway starts them.
type batcher struct {
	*app.App
	batch.Batch
	client  *client.Client
	batches pb.BatchServiceClient
	// defaults are the flags of run.
	defaults            *start.Flags
	file, predictions   string
	jobs                uint32
	budget              pb.Budget
	retryFailed, detach bool
	// submitted has the tasks that the gateway has taken, by id. It is nil until it has.
	submitted map[string]*batch.Task
}

// Command is `greenlight batch`.
func Command(a *app.App) *cobra.Command {
	command := &cobra.Command{Use: "batch FILE", Short: "Carry out a file of tasks or SWE-bench instances, under one budget"}
	b := &batcher{App: a, defaults: start.NewFlags(a, pb.RunKind_RUN_KIND_CHANGE, command.Flags())}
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
	flags.Float64Var(&b.budget.Cost, "budget-cost", 0, "the `dollars` that all its runs may spend together; needs the model's --price")
	flags.Uint64Var(&b.budget.Tokens, "budget-tokens", 0, "the `number` of tokens that they may spend together")
	flags.BoolVar(&b.retryFailed, "retry-failed", false, "give a new run to each task whose last one failed or was cancelled")
	flags.StringVar(&b.predictions, "predictions", "", "a .jsonl `file` to write the patches of SWE-bench instances to")
	flags.Lookup("detach").Usage = "return once it is submitted, and leave the batch to the server"
	_ = flags.MarkHidden("branch")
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
	needsWorkers := len(problems) == 0 // or else the gateway is asked only so that every bad line can be named
	b.client, err = b.Connect(ctx, needsWorkers)
	if err != nil {
		return cmp.Or(problems.Err(b.file), err)
	}
	defer b.client.Close()
	b.batches = pb.NewBatchServiceClient(b.client.Conn())
	request := &pb.ListRunsRequest{Labels: map[string]string{runs.BatchLabel: b.Name}, OwnTenant: true}
	listed, err := b.client.List(ctx, request, 0)
	if err != nil {
		return cmp.Or(problems.Err(b.file), err)
	}
	b.Match(listed.GetRuns())
	b.vet(ctx, problems)
	if err := cmp.Or(ctx.Err(), problems.Err(b.file)); err != nil {
		return err
	}
	if err := b.checkPredictions(); err != nil {
		return err
	}
	if b.detach && !b.client.Holder().Lasting {
		return errors.New("--detach needs a server to carry on the batch; start `greenlight serve`, or give --server")
	}
	counts := fmt.Sprintf("  %s, %d to start", prose.Count(len(b.Tasks), "task"), len(b.Pending()))
	b.Stderr.Prose(ui.Bold("Batch "+prose.Line(b.Name)) + counts)
	atWork := slices.ContainsFunc(listed.GetRuns(), runs.Working)
	err = b.submit(ctx, atWork)
	if err == nil && b.detach && b.submitted != nil {
		return b.reportDetached()
	}
	return b.finish(ctx, err)
}

// reportDetached leaves a batch to the server. Only a task that could not be submitted is a failure.
func (b *batcher) reportDetached() error {
	b.Stderr.Status("")
	for _, task := range b.Tasks {
		if b.submitted[task.ID] == nil {
			b.Stderr.Prose(ui.Yellow("Not submitted: " + prose.Line(task.ID) + ": " + prose.Line(task.Note)))
			b.Code = app.ExitFailed
		}
	}
	b.adviseLeaving("Submitted.")
	if b.JSON {
		return b.printJSON()
	}
	return nil
}

// finish follows the batch until it rests, unless its submission has failed, and then reports.
func (b *batcher) finish(ctx context.Context, err error) error {
	w := newWatcher(b)
	if err == nil {
		err = w.follow(ctx)
	}
	b.Stderr.Status("")
	if err == nil && b.predictions != "" {
		err = b.writePredictions(ctx)
	}
	err = errors.Join(b.report(), err)
	if ctx.Err() != nil {
		b.adviseLeaving(ui.Yellow("Interrupted."))
		return ctx.Err()
	}
	if err != nil {
		b.Code = app.ExitUsage
		if b.goesOn() {
			return fmt.Errorf("%w\nThe server has the batch, and the same command follows it again", err)
		}
		return fmt.Errorf("%w\nThe same command takes up the batch where it stopped", err)
	}
	b.advise()
	if w.undelivered != nil {
		b.Code = app.ExitFailed
	}
	return w.undelivered
}

func (b *batcher) readFlags(flags *pflag.FlagSet) error {
	b.defaults.Spec.Task = "set by each line"
	if err := start.ReadSpec(b.App, b.defaults, flags); err != nil {
		return err
	}
	b.defaults.Spec.Task = ""
	b.detach, _ = flags.GetBool("detach")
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
	case b.detach && b.predictions != "":
		return errors.New("--predictions are written at the end, so leave out --detach; or give them when you run the command again")
	case b.jobs == 0:
		return errors.New("--jobs must be above 0")
	case flags.Changed("budget-tokens") && b.budget.GetTokens() == 0,
		flags.Changed("budget-cost") && (!(b.budget.GetCost() > 0) || math.IsInf(b.budget.GetCost(), 0)):
		return errors.New("a budget must be a number above 0")
	case b.Name == "" || app.CheckLabels(map[string]string{runs.BatchLabel: b.Name}) != nil:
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
