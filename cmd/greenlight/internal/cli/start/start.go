// Package start holds the commands that create a run.
package start

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"buf.build/go/protovalidate"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

const maxTask = 64 << 10

// Flags are those of the commands that create a run.
type Flags struct {
	Spec        *pb.RunSpec
	Repo        string
	Source      source.Options
	noRepo      bool
	limits      option.Limits
	gates       gateFlags
	detach      bool
	env, labels []string
	push        bool
	temperature float64
	Publish     pb.Publish
}

// Command makes a command create a run of some kind. read takes the task from the arguments.
func Command(
	a *app.App, kind pb.RunKind, command *cobra.Command, read func(*Flags, []string) error,
) (*cobra.Command, *Flags) {
	f := &Flags{Spec: &pb.RunSpec{Kind: kind, Environment: &pb.Environment{}}}
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := read(f, args); err != nil {
			return err
		}
		c, run, err := Create(command.Context(), a, f, command.Flags())
		if err != nil {
			return err
		}
		defer c.Close()
		follow.TellLowered(a, f.Spec, run)
		return follow.Run(command.Context(), a, c, run, follow.Options{History: true, Detach: f.detach})
	}
	flags := command.Flags()
	flags.StringVar(&f.Repo, "repo", ".", "the repository: a `folder` or a git URL")
	if kind != pb.RunKind_RUN_KIND_REVIEW {
		flags.StringVar(&f.Source.Ref, "ref", "", "the `revision` to start from (default: the files as they are)")
	}
	if kind == pb.RunKind_RUN_KIND_CHANGE {
		flags.StringArrayVar(&f.Spec.Checks, "check", nil, "a `command` that must pass in a clean sandbox; repeatable, fast ones first")
		flags.StringArrayVar(&f.Spec.MustPass, "must-pass", nil, "a `test` that must run and pass; repeatable")
		flags.StringArrayVar(&f.Spec.KnownFailures, "known-failures", nil,
			"a `test` that may fail; with no name, those that already do; repeatable")
		flags.Uint32Var(&f.Spec.Attempts, "attempts", 0,
			"the `number` of times to carry out each plan, side by side; the best is kept (default 1)")
		flags.BoolVar(&f.Spec.NoReview, "no-review", false, "have no model review the diff")
		flags.StringVar(&f.Spec.Branch, "branch", "", "the `name` of the new branch (default greenlight/<id>)")
		flags.StringVar(&f.Spec.Author, "author", "", "the commit's author, as `'Name <address>'` (default Greenlight)")
		flags.BoolVar(&f.push, "push", false, "push the branch to the repository's remote")
		flags.BoolVar(&f.Publish.PullRequest, "pr", false, "push, and open a pull request")
		flags.StringVar(&f.Publish.Base, "pr-base", "", "the `branch` to merge into (default: the one that the run starts from)")
	}
	EnvironmentFlags(a, f, flags)
	runModelFlags(f, flags)
	f.gates.add(flags)
	flags.StringSliceVar(&f.Spec.AllowCommands, "allow-command", nil,
		"a `program` that the model may run besides the usual ones, or '*'; repeatable")
	flags.StringSliceVar(&f.Spec.AllowHosts, "allow-host", nil, "a `host` that steps and checks may reach; repeatable")
	f.limits.Add(flags, false)
	flags.StringArrayVar(&f.labels, "label", nil, "`KEY=VALUE`, by which list and inbox find the run; repeatable")
	app.DetachFlag(flags, &f.detach)
	return command, f
}

func EnvironmentFlags(a *app.App, f *Flags, flags *pflag.FlagSet) {
	environment := f.Spec.GetEnvironment()
	flags.StringVar(&environment.Image, "image", "", "the container image's `name`")
	flags.StringVar(&environment.Dockerfile, "dockerfile", "", "a `file` of the repository that builds the image")
	flags.StringVar(&environment.Setup, "setup", "", "a `command` that installs dependencies; it may reach public hosts")
	flags.StringArrayVar(&f.env, "env", nil, "`NAME=VALUE` for every command; stored with the run; repeatable")
	flags.StringVar(&environment.Workdir, "workdir", "", "the repository's `folder` in which setup and the checks run")
	flags.StringVar(&environment.Workspace, "workspace", "", "the `path` of the repository in the container (default /workspace)")
	flags.Var(option.Choice(&a.Sandbox, "docker", "local"), "sandbox", "where commands run; local isolates nothing (default docker)")
}

func RunCommand(a *app.App) *cobra.Command {
	command, _ := Command(a, pb.RunKind_RUN_KIND_CHANGE, &cobra.Command{
		Use: "run TASK", Short: "Carry out a task and deliver a new branch",
		Long: "Carry out a task and deliver a new branch. With - as the task, it is read from standard input.\n" +
			"What no flag gives comes from greenlight.yaml, or is detected. Your checkout is never touched.",
	}, (*Flags).readTask)
	return command
}

func AskCommand(a *app.App) *cobra.Command {
	command, f := Command(a, pb.RunKind_RUN_KIND_ASK, &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Research a question and print the answer",
	}, (*Flags).readTask)
	command.Flags().BoolVar(&f.noRepo, "no-repo", false, "the question is not about a repository")
	return command
}

func ReviewCommand(a *app.App) *cobra.Command {
	command := &cobra.Command{Use: "review BASE..HEAD [FOCUS]", Short: "Review a range of commits"}
	command, _ = Command(a, pb.RunKind_RUN_KIND_REVIEW, command, (*Flags).readRange)
	return command
}

// readRange takes the commits to review from the first argument, and what to focus on from the rest.
func (f *Flags) readRange(args []string) error {
	if len(args) == 0 {
		return errors.New("give the range to review, such as `greenlight review main..HEAD`")
	}
	base, head, _ := strings.Cut(strings.Replace(args[0], "...", "..", 1), "..")
	f.Source = source.Options{ReviewBase: cmp.Or(base, "HEAD"), Ref: cmp.Or(head, "HEAD")}
	task := fmt.Sprintf("Review %s..%s.", f.Source.ReviewBase, f.Source.Ref)
	return f.readTask(append([]string{task}, args[1:]...))
}

func (f *Flags) readTask(args []string) error {
	task := strings.Join(args, " ")
	if task == "-" {
		given, err := io.ReadAll(io.LimitReader(os.Stdin, 4*maxTask))
		if err != nil {
			return err
		}
		task = prose.Decoded(string(given))
	}
	return f.SetTask(task)
}

func (f *Flags) SetTask(task string) error {
	text := strings.TrimPrefix(task, "\uFEFF")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	f.Spec.Task = strings.TrimSpace(text)
	switch {
	case f.Spec.GetTask() == "" && len(f.Spec.GetKnownFailures()) > 0:
		return errors.New("the task is empty; put it before --known-failures, which takes the next word for a test's name")
	case f.Spec.GetTask() == "":
		return errors.New(`the task is empty; say what you want, as in: greenlight run "Fix the failing tests"`)
	case len(f.Spec.GetTask()) > maxTask:
		return fmt.Errorf("the task is over the limit of %d KiB; put the details in a file of the repository, and name it", maxTask>>10)
	case !utf8.ValidString(task) || strings.Contains(task, "\x00"):
		return errors.New("the task is not UTF-8 text; save it in that encoding")
	}
	return nil
}

// ReadSpec turns the flags into the spec.
func ReadSpec(a *app.App, f *Flags, flags *pflag.FlagSet) (err error) {
	spec := f.Spec
	spec.AutoApprove = f.gates.read(flags)
	spec.KnownFailures = project.KnownFailures(spec.GetKnownFailures())
	spec.AllowHosts = option.Trimmed(spec.GetAllowHosts())
	spec.AllowCommands = option.Trimmed(spec.GetAllowCommands())
	spec.Environment.Sandbox = a.Backend()
	if f.push || f.Publish.GetPullRequest() {
		spec.Publish = &f.Publish
	}
	if flags.Changed("temperature") {
		spec.Temperature = &f.temperature
	}
	spec.Environment.Env, err = project.Variables(f.env)
	if err != nil {
		return fmt.Errorf("--env: %w", err)
	}
	spec.Labels, err = app.ReadLabels(f.labels)
	if err != nil {
		return err
	}
	spec.Limits, err = f.limits.Read(flags)
	if err != nil {
		return err
	}
	switch {
	case f.noRepo && (option.Typed(flags, "repo") || option.Typed(flags, "ref")):
		return errors.New("--no-repo cannot go with --repo or --ref")
	case slices.ContainsFunc(spec.GetChecks(), func(check string) bool { return strings.TrimSpace(check) == "" }):
		return errors.New("--check is empty; give it a command")
	}
	return protovalidate.Validate(spec)
}

// Create starts the run. The caller closes the client.
func Create(ctx context.Context, a *app.App, f *Flags, flags *pflag.FlagSet) (*client.Client, *pb.Run, error) {
	if err := ReadSpec(a, f, flags); err != nil {
		return nil, nil, err
	}
	root, err := Locate(ctx, a, f)
	if err != nil {
		return nil, nil, err
	}
	c, err := a.Connect(ctx, true)
	if err != nil {
		return nil, nil, err
	}
	run, err := submit(ctx, a, c, f, root)
	if err != nil {
		c.Close()
		return nil, nil, err
	}
	return c, run, nil
}

// submit sends the source and the spec to the gateway.
func submit(ctx context.Context, a *app.App, c *client.Client, f *Flags, root string) (*pb.Run, error) {
	request := &pb.CreateRunRequest{Spec: f.Spec, IdempotencyKey: rand.Text()}
	if err := c.Ready(f.detach); err != nil {
		return nil, err
	}
	if err := AttachSource(ctx, a, c, request, f, root); err != nil {
		return nil, err
	}
	created, err := CreateRun(ctx, a, c, request)
	return created.GetRun(), err
}

// runModelFlags are a run's own choices.
func runModelFlags(f *Flags, flags *pflag.FlagSet) {
	flags.StringVar(&f.Spec.Model, "model", "", "the model's `name` at the endpoint (default: one that it serves)")
	flags.StringVar(&f.Spec.PlannerModel, "planner-model", "", "the `name` of another for plans and summaries")
	flags.StringVar(&f.Spec.ExecutorModel, "executor-model", "", "the `name` of another for the steps")
	if f.Spec.GetKind() == pb.RunKind_RUN_KIND_CHANGE {
		flags.StringVar(&f.Spec.ReviewerModel, "reviewer-model", "", "the `name` of another for reading the diff")
	}
	flags.StringVar(&f.Spec.ReasoningEffort, "reasoning-effort", "", "a `level` such as low or high (default: send none)")
	flags.Float64Var(&f.temperature, "temperature", 0, "the sampling temperature, a `number` (default: send none)")
	flags.Uint32Var(&f.Spec.ContextWindow, "context-window", 0, "the model's context, in `tokens` (default: from --price-list, or 128000)")
}
