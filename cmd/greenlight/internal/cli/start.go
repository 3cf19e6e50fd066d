package cli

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

	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

const maxTask = 64 << 10

// startFlags are those of the commands that create a run.
type startFlags struct {
	spec        *pb.RunSpec
	repo        string
	source      source.Options
	noRepo      bool
	limits      option.Limits
	gates       gateFlags
	detach      bool
	env, labels []string
	push        bool
	temperature float64
	publish     pb.Publish
}

// startCommand makes a command create a run of some kind. read takes the task from the arguments.
func (a *app) startCommand(
	kind pb.RunKind, command *cobra.Command, read func(*startFlags, []string) error,
) (*cobra.Command, *startFlags) {
	f := &startFlags{spec: &pb.RunSpec{Kind: kind, Environment: &pb.Environment{}}}
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := read(f, args); err != nil {
			return err
		}
		c, run, err := a.create(command.Context(), f, command.Flags())
		if err != nil {
			return err
		}
		defer c.close()
		a.tellLowered(f.spec, run)
		return a.follow(command.Context(), c, run, followOptions{history: true, detach: f.detach})
	}
	flags := command.Flags()
	flags.StringVar(&f.repo, "repo", ".", "the repository: a `folder` or a git URL")
	if kind != pb.RunKind_RUN_KIND_REVIEW {
		flags.StringVar(&f.source.Ref, "ref", "", "the `revision` to start from (default: the files as they are)")
	}
	if kind == pb.RunKind_RUN_KIND_CHANGE {
		flags.StringArrayVar(&f.spec.Checks, "check", nil, "a `command` that must pass in a clean sandbox; repeatable, fast ones first")
		flags.StringArrayVar(&f.spec.MustPass, "must-pass", nil, "a `test` that must run and pass; repeatable")
		flags.StringArrayVar(&f.spec.KnownFailures, "known-failures", nil,
			"a `test` that may fail; with no name, those that already do; repeatable")
		flags.Uint32Var(&f.spec.Attempts, "attempts", 0,
			"the `number` of times to carry out each plan, side by side; the best is kept (default 1)")
		flags.BoolVar(&f.spec.NoReview, "no-review", false, "have no model review the diff")
		flags.StringVar(&f.spec.Branch, "branch", "", "the `name` of the new branch (default greenlight/<id>)")
		flags.StringVar(&f.spec.Author, "author", "", "the commit's author, as `'Name <address>'` (default Greenlight)")
		flags.BoolVar(&f.push, "push", false, "push the branch to the repository's remote")
		flags.BoolVar(&f.publish.PullRequest, "pr", false, "push, and open a pull request")
		flags.StringVar(&f.publish.Base, "pr-base", "", "the `branch` to merge into (default: the one that the run starts from)")
	}
	a.environmentFlags(f, flags)
	runModelFlags(f, flags)
	f.gates.add(flags)
	flags.StringSliceVar(&f.spec.AllowCommands, "allow-command", nil,
		"a `program` that the model may run besides the usual ones, or '*'; repeatable")
	flags.StringSliceVar(&f.spec.AllowHosts, "allow-host", nil, "a `host` that steps and checks may reach; repeatable")
	f.limits.Add(flags, false)
	flags.StringArrayVar(&f.labels, "label", nil, "`KEY=VALUE`, by which list and inbox find the run; repeatable")
	detachFlag(flags, &f.detach)
	return command, f
}

func (a *app) environmentFlags(f *startFlags, flags *pflag.FlagSet) {
	environment := f.spec.GetEnvironment()
	flags.StringVar(&environment.Image, "image", "", "the container image's `name`")
	flags.StringVar(&environment.Dockerfile, "dockerfile", "", "a `file` of the repository that builds the image")
	flags.StringVar(&environment.Setup, "setup", "", "a `command` that installs dependencies; it may reach public hosts")
	flags.StringArrayVar(&f.env, "env", nil, "`NAME=VALUE` for every command; stored with the run; repeatable")
	flags.StringVar(&environment.Workdir, "workdir", "", "the repository's `folder` in which setup and the checks run")
	flags.StringVar(&environment.Workspace, "workspace", "", "the `path` of the repository in the container (default /workspace)")
	flags.Var(option.Choice(&a.sandbox, "docker", "local"), "sandbox", "where commands run; local isolates nothing (default docker)")
}

func detachFlag(flags *pflag.FlagSet, to *bool) {
	flags.BoolVar(to, "detach", false, "return at once, and leave the run to the server")
}

func (a *app) runCommand() *cobra.Command {
	command, _ := a.startCommand(pb.RunKind_RUN_KIND_CHANGE, &cobra.Command{
		Use: "run TASK", Short: "Carry out a task and deliver a new branch",
		Long: "Carry out a task and deliver a new branch. With - as the task, it is read from standard input.\n" +
			"What no flag gives comes from greenlight.yaml, or is detected. Your checkout is never touched.",
	}, (*startFlags).readTask)
	return command
}

func (a *app) askCommand() *cobra.Command {
	command, f := a.startCommand(pb.RunKind_RUN_KIND_ASK, &cobra.Command{
		Use:   "ask QUESTION",
		Short: "Research a question and print the answer",
	}, (*startFlags).readTask)
	command.Flags().BoolVar(&f.noRepo, "no-repo", false, "the question is not about a repository")
	return command
}

func (a *app) reviewCommand() *cobra.Command {
	command := &cobra.Command{Use: "review BASE..HEAD [FOCUS]", Short: "Review a range of commits"}
	command, _ = a.startCommand(pb.RunKind_RUN_KIND_REVIEW, command, (*startFlags).readRange)
	return command
}

// readRange takes the commits to review from the first argument, and what to focus on from the rest.
func (f *startFlags) readRange(args []string) error {
	if len(args) == 0 {
		return errors.New("give the range to review, such as `greenlight review main..HEAD`")
	}
	base, head, _ := strings.Cut(strings.Replace(args[0], "...", "..", 1), "..")
	f.source = source.Options{ReviewBase: cmp.Or(base, "HEAD"), Ref: cmp.Or(head, "HEAD")}
	task := fmt.Sprintf("Review %s..%s.", f.source.ReviewBase, f.source.Ref)
	return f.readTask(append([]string{task}, args[1:]...))
}

func (f *startFlags) readTask(args []string) error {
	task := strings.Join(args, " ")
	if task == "-" {
		given, err := io.ReadAll(io.LimitReader(os.Stdin, 4*maxTask))
		if err != nil {
			return err
		}
		task = prose.Decoded(string(given))
	}
	return f.setTask(task)
}

func (f *startFlags) setTask(task string) error {
	text := strings.TrimPrefix(task, "\uFEFF")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	f.spec.Task = strings.TrimSpace(text)
	switch {
	case f.spec.GetTask() == "" && len(f.spec.GetKnownFailures()) > 0:
		return errors.New("the task is empty; put it before --known-failures, which takes the next word for a test's name")
	case f.spec.GetTask() == "":
		return errors.New(`the task is empty; say what you want, as in: greenlight run "Fix the failing tests"`)
	case len(f.spec.GetTask()) > maxTask:
		return fmt.Errorf("the task is over the limit of %d KiB; put the details in a file of the repository, and name it", maxTask>>10)
	case !utf8.ValidString(task) || strings.Contains(task, "\x00"):
		return errors.New("the task is not UTF-8 text; save it in that encoding")
	}
	return nil
}

// readSpec turns the flags into the spec.
func (a *app) readSpec(f *startFlags, flags *pflag.FlagSet) (err error) {
	spec := f.spec
	spec.AutoApprove = f.gates.read(flags)
	spec.KnownFailures = project.KnownFailures(spec.GetKnownFailures())
	spec.AllowHosts = option.Trimmed(spec.GetAllowHosts())
	spec.AllowCommands = option.Trimmed(spec.GetAllowCommands())
	spec.Environment.Sandbox = a.backend()
	if f.push || f.publish.GetPullRequest() {
		spec.Publish = &f.publish
	}
	if flags.Changed("temperature") {
		spec.Temperature = &f.temperature
	}
	spec.Environment.Env, err = project.Variables(f.env)
	if err != nil {
		return fmt.Errorf("--env: %w", err)
	}
	spec.Labels, err = readLabels(f.labels)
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

// create starts the run. The caller closes the client.
func (a *app) create(ctx context.Context, f *startFlags, flags *pflag.FlagSet) (*client, *pb.Run, error) {
	if err := a.readSpec(f, flags); err != nil {
		return nil, nil, err
	}
	root, err := a.locate(ctx, f)
	if err != nil {
		return nil, nil, err
	}
	c, err := a.connect(ctx, true)
	if err != nil {
		return nil, nil, err
	}
	run, err := a.submit(ctx, c, f, root)
	if err != nil {
		c.close()
		return nil, nil, err
	}
	return c, run, nil
}

// submit sends the source and the spec to the gateway.
func (a *app) submit(ctx context.Context, c *client, f *startFlags, root string) (*pb.Run, error) {
	request := &pb.CreateRunRequest{Spec: f.spec, IdempotencyKey: rand.Text()}
	if err := c.ready(f.detach); err != nil {
		return nil, err
	}
	if err := a.attachSource(ctx, c, request, f, root); err != nil {
		return nil, err
	}
	created, err := a.createRun(ctx, c, request)
	return created.GetRun(), err
}

// ready refuses to set work going that nobody would do.
func (c *client) ready(detach bool) error {
	if detach && !c.holder().Lasting {
		return errors.New("--detach needs a server to carry on the run; start `greenlight serve`, or give --server")
	}
	return c.canWork()
}

// withBareFlags lets --known-failures stand alone. A flag's value is either always or never the next word to pflag.
func withBareFlags(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if arg == "--known-failures" && (i+1 == len(args) || strings.HasPrefix(args[i+1], "-")) {
			args[i] += "=baseline"
		}
	}
	return args
}

// runModelFlags are a run's own choices.
func runModelFlags(f *startFlags, flags *pflag.FlagSet) {
	flags.StringVar(&f.spec.Model, "model", "", "the model's `name` at the endpoint (default: one that it serves)")
	flags.StringVar(&f.spec.PlannerModel, "planner-model", "", "the `name` of another for plans and summaries")
	flags.StringVar(&f.spec.ExecutorModel, "executor-model", "", "the `name` of another for the steps")
	if f.spec.GetKind() == pb.RunKind_RUN_KIND_CHANGE {
		flags.StringVar(&f.spec.ReviewerModel, "reviewer-model", "", "the `name` of another for reading the diff")
	}
	flags.StringVar(&f.spec.ReasoningEffort, "reasoning-effort", "", "a `level` such as low or high (default: send none)")
	flags.Float64Var(&f.temperature, "temperature", 0, "the sampling temperature, a `number` (default: send none)")
	flags.Uint32Var(&f.spec.ContextWindow, "context-window", 0, "the model's context, in `tokens` (default: from --price-list, or 128000)")
}
