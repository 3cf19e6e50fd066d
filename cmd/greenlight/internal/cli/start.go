package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"buf.build/go/protovalidate"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
)

const maxTask = 64 << 10

// startFlags are those of the commands that create a run.
type startFlags struct {
	spec        *pb.RunSpec
	repo        string
	source      source.Options
	noRepo      bool
	limits      limitFlags
	autoApprove string
	yes, detach bool
}

func (a *app) startCommand(kind pb.RunKind, command *cobra.Command, read func(*startFlags, []string) error) (*cobra.Command, *startFlags) {
	f := &startFlags{spec: &pb.RunSpec{Kind: kind, Environment: &pb.Environment{}}}
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := read(f, args); err != nil {
			return err
		}
		return a.start(command.Context(), f, command.Flags())
	}
	flags := command.Flags()
	flags.StringVar(&f.repo, "repo", ".", "the repository: a `folder` or a git URL")
	if kind != pb.RunKind_RUN_KIND_REVIEW {
		flags.StringVar(&f.source.Ref, "ref", "", "the `revision` to start from (default: the files as they are)")
	}
	if kind == pb.RunKind_RUN_KIND_CHANGE {
		flags.StringArrayVar(&f.spec.Checks, "check", nil, "a `command` that must pass in a clean sandbox; repeatable")
		flags.StringVar(&f.spec.Branch, "branch", "", "the `name` of the new branch (default greenlight/<id>)")
	}
	flags.StringVar(&f.spec.Environment.Image, "image", "", "the container image's `name`")
	flags.StringVar(&f.spec.Environment.Setup, "setup", "", "a `command` that installs dependencies; it may reach public hosts")
	flags.Var(choice(&a.sandbox, "docker", "local"), "sandbox", "where commands run; local isolates nothing (default docker)")
	flags.StringVar(&f.spec.Model, "model", "", "the model's `name` at the endpoint (default "+defaultModel+")")
	flags.Var(choice(&f.autoApprove, "none", "plan", "safe", "all"), "auto-approve", "the gates that open by themselves; safe is plans, and verified diffs with no risk")
	flags.BoolVarP(&f.yes, "yes", "y", false, "the same as --auto-approve safe")
	flags.StringSliceVar(&f.spec.AllowCommands, "allow-command", nil, "a `program` that the model may run besides the usual ones, or '*'; repeatable")
	flags.StringSliceVar(&f.spec.AllowHosts, "allow-host", nil, "a `host` that steps and checks may reach; repeatable")
	f.limits.add(flags, false)
	detachFlag(flags, &f.detach)
	return command, f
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
	command, f := a.startCommand(pb.RunKind_RUN_KIND_ASK, &cobra.Command{Use: "ask QUESTION", Short: "Research a question and print the answer"}, (*startFlags).readTask)
	command.Flags().BoolVar(&f.noRepo, "no-repo", false, "the question is not about a repository")
	return command
}

func (a *app) reviewCommand() *cobra.Command {
	command, _ := a.startCommand(pb.RunKind_RUN_KIND_REVIEW, &cobra.Command{Use: "review BASE..HEAD [FOCUS]", Short: "Review a range of commits"}, func(f *startFlags, args []string) error {
		if len(args) == 0 {
			return errors.New("give the range to review, such as `greenlight review main..HEAD`")
		}
		base, head, _ := strings.Cut(strings.Replace(args[0], "...", "..", 1), "..")
		f.source = source.Options{ReviewBase: cmp.Or(base, "HEAD"), Ref: cmp.Or(head, "HEAD")}
		return f.readTask(append([]string{fmt.Sprintf("Review %s..%s.", f.source.ReviewBase, f.source.Ref)}, args[1:]...))
	})
	return command
}

func (f *startFlags) readTask(args []string) error {
	task := strings.Join(args, " ")
	if task == "-" {
		given, err := io.ReadAll(io.LimitReader(os.Stdin, 2*maxTask))
		if task = string(given); err != nil {
			return err
		}
	}
	switch f.spec.Task = strings.TrimSpace(strings.ReplaceAll(strings.TrimPrefix(task, "\uFEFF"), "\r\n", "\n")); {
	case f.spec.GetTask() == "":
		return errors.New(`the task is empty; say what you want, as in: greenlight run "Fix the failing tests"`)
	case len(f.spec.GetTask()) > maxTask:
		return fmt.Errorf("the task is over the limit of %d KiB; put the details in a file of the repository, and name it", maxTask>>10)
	case !utf8.ValidString(task) || strings.Contains(task, "\x00"):
		return errors.New("the task is not UTF-8 text; save it in that encoding")
	}
	return nil
}

func (a *app) start(ctx context.Context, f *startFlags, flags *pflag.FlagSet) (err error) {
	spec := f.spec
	if f.yes && (f.autoApprove == "" || a.fromEnv["auto-approve"] && !a.fromEnv["yes"]) {
		f.autoApprove = "safe"
	}
	spec.AutoApprove = pb.AutoApprove(pb.AutoApprove_value["AUTO_APPROVE_"+strings.ToUpper(f.autoApprove)])
	spec.Environment.Sandbox = a.backend()
	if spec.Limits, err = f.limits.read(flags); err != nil {
		return err
	}
	if err := protovalidate.Validate(spec); err != nil {
		return err
	}
	root, err := f.locate(ctx)
	if err != nil {
		return err
	}
	c, err := a.connect(ctx, true)
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.ready(f.detach); err != nil {
		return err
	}
	request := &pb.CreateRunRequest{Spec: spec, IdempotencyKey: rand.Text()}
	if err := a.attachSource(ctx, c, request, f, root); err != nil {
		return err
	}
	created, err := c.CreateRun(ctx, request)
	if err != nil {
		return err
	}
	return a.follow(ctx, c, created.GetRun(), following{history: true, detach: f.detach})
}

// ready refuses to set work going that nobody would do.
func (c *client) ready(detach bool) error {
	if detach && !c.lasting() {
		return errors.New("--detach needs a server to carry on the run; start `greenlight serve`, or give --server")
	}
	return c.canWork()
}

type limitFlags struct {
	plans, calls  uint32
	tokens        uint64
	cost          float64
	time, command time.Duration
}

// add defines the flags. For a run that is being continued they are new totals, which no variable sets.
func (l *limitFlags) add(into *pflag.FlagSet, continuing bool) {
	flags := pflag.NewFlagSet("limits", pflag.ContinueOnError)
	flags.SortFlags = false
	flags.Uint32Var(&l.plans, "max-plans", 0, "the `number` of plans to carry out before asking for help (default 3)")
	flags.Uint32Var(&l.calls, "max-model-calls", 0, "the `number` of model calls (default 300)")
	flags.Uint64Var(&l.tokens, "max-tokens", 0, "the `number` of tokens, input and output (default 10000000)")
	flags.Float64Var(&l.cost, "max-cost", 0, "the cost in `dollars`; needs the model's --price")
	flags.DurationVar(&l.time, "max-time", 0, "working time, not counting waits for a person (default 2h)")
	flags.DurationVar(&l.command, "command-timeout", 0, "the longest that one command or check may take (default 10m)")
	if continuing {
		flags.VisitAll(func(flag *pflag.Flag) {
			flag.Usage, _, _ = strings.Cut(flag.Usage, " (default")
			flag.Annotations = map[string][]string{flagOnly: {}}
		})
	}
	into.AddFlagSet(flags)
}

func (l *limitFlags) read(flags *pflag.FlagSet) (*pb.Limits, error) {
	for name, positive := range map[string]bool{
		"max-plans": l.plans > 0, "max-model-calls": l.calls > 0, "max-tokens": l.tokens > 0,
		"max-cost": l.cost > 0, "max-time": l.time > 0, "command-timeout": l.command > 0,
	} {
		if flags.Changed(name) && !positive {
			return nil, fmt.Errorf("--%s must be above 0", name)
		}
	}
	return &pb.Limits{
		MaxPlans: l.plans, MaxModelCalls: l.calls, MaxTokens: l.tokens, MaxCost: l.cost,
		MaxTime: durationpb.New(l.time), CommandTimeout: durationpb.New(l.command),
	}, nil
}
