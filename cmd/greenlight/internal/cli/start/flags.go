package start

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"buf.build/go/protovalidate"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/project"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
)

// Flags are those of the commands that create a run.
type Flags struct {
	Spec    *pb.RunSpec
	Repo    string
	Source  source.Options
	Publish pb.Publish

	// ReadSpec adds these to the spec.
	limits      option.Limits
	gates       gateFlags
	env, labels []string
	push        bool
	temperature float64

	noRepo, detach bool
	// forWaitingRun is set when the source is the new base of a run that exists.
	forWaitingRun bool
}

// NewFlags defines the flags that a kind of run takes, in the order of its help.
func NewFlags(a *app.App, kind pb.RunKind, flags *pflag.FlagSet) *Flags {
	f := &Flags{Spec: &pb.RunSpec{Kind: kind, Environment: &pb.Environment{}}}
	f.defineRepoFlag(flags)
	if kind != pb.RunKind_RUN_KIND_REVIEW {
		flags.StringVar(&f.Source.Ref, "ref", "", "the `revision` to start from (default: the files as they are)")
	}
	if kind == pb.RunKind_RUN_KIND_CHANGE {
		f.defineChangeFlags(flags)
	}
	f.gates.add(flags)
	f.defineWorkFlags(a, flags)
	flags.StringArrayVar(&f.labels, "label", nil, "`KEY=VALUE`, by which list and inbox find the run; repeatable")
	app.DetachFlag(flags, &f.detach)
	return f
}

// defineWorkFlags adds those that say where the work is done, by which models, and within which limits.
func (f *Flags) defineWorkFlags(a *app.App, flags *pflag.FlagSet) {
	f.DefineEnvironment(a, flags)
	option.Under(flags, "What the sandbox allows", f.defineAllowFlags)
	option.Under(flags, "Models", f.defineModelFlags)
	f.limits.Add(flags, false)
}

func (f *Flags) defineAllowFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&f.Spec.AllowCommands, "allow-command", nil,
		"a `program` that the model may run besides the usual ones, or '*'; repeatable")
	flags.StringSliceVar(&f.Spec.AllowHosts, "allow-host", nil, "a `host` that steps and checks may reach; repeatable")
}

func (f *Flags) defineRepoFlag(flags *pflag.FlagSet) {
	flags.StringVar(&f.Repo, "repo", ".", "the repository: a `folder`, with its uncommitted work, or a git URL")
}

// defineCheckFlags adds those that say what a change must pass.
func (f *Flags) defineCheckFlags(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.Spec.Checks, "check", nil, "a `command` that must pass in a clean sandbox; repeatable, fast ones first")
	flags.StringArrayVar(&f.Spec.MustPass, "must-pass", nil, "a `test` that must run and pass; repeatable")
	flags.StringArrayVar(&f.Spec.KnownFailures, "known-failures", nil,
		"a `test` that may fail; with no name, those that already do; repeatable")
	flags.BoolVar(&f.Spec.RequireProof, "require-proof", false, "need a person for any hunk that the tests are not seen to notice")
}

// defineChangeFlags adds those that say how a change is judged and delivered.
func (f *Flags) defineChangeFlags(flags *pflag.FlagSet) {
	option.Under(flags, "Checks", f.defineCheckFlags)
	option.Under(flags, "Delivery", f.defineDeliveryFlags)
	flags.Uint32Var(&f.Spec.Attempts, "attempts", 0,
		"the `number` of times to carry out each plan, side by side; the best is kept (default 1)")
	flags.BoolVar(&f.Spec.NoReview, "no-review", false, "have no model review the diff")
}

func (f *Flags) defineDeliveryFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.Spec.Branch, "branch", "", "the `name` of the new branch (default greenlight/<id>)")
	flags.StringVar(&f.Spec.Author, "author", "", "the commit's author, as `'Name <address>'` (default Greenlight)")
	flags.BoolVar(&f.push, "push", false, "push the branch to the repository's remote")
	flags.BoolVar(&f.Publish.PullRequest, "pr", false, "push, and open a pull request")
	flags.BoolVar(&f.Publish.Draft, "draft-pr", false, "as --pr, and a diff that waits for approval goes into a draft pull request")
	flags.StringVar(&f.Publish.PullRequestRepository, "pr-repo", "",
		"the `URL` of the repository that gets the pull request (default: for a fork, its upstream)")
	flags.StringVar(&f.Publish.Base, "pr-base", "", "the `branch` to merge into (default: the one that the run starts from)")
}

// DefineEnvironment adds the flags that say where commands run.
func (f *Flags) DefineEnvironment(a *app.App, flags *pflag.FlagSet) {
	option.Under(flags, "Environment", func(flags *pflag.FlagSet) { f.defineEnvironmentFlags(a, flags) })
}

func (f *Flags) defineEnvironmentFlags(a *app.App, flags *pflag.FlagSet) {
	environment := f.Spec.GetEnvironment()
	flags.StringVar(&environment.Image, "image", "", "the container image's `name` (default: the dev container's, or a detected one)")
	flags.StringVar(&environment.Dockerfile, "dockerfile", "", "a `file` of the repository that builds the image")
	flags.StringVar(&environment.Setup, "setup", "", "a `command` that installs dependencies; it may reach public hosts")
	flags.StringArrayVar(&f.env, "env", nil, "`NAME=VALUE` for every command; stored with the run; repeatable")
	flags.StringVar(&environment.Workdir, "workdir", "", "the repository's `folder` in which setup and the checks run")
	flags.StringVar(&environment.Workspace, "workspace", "", "the `path` of the repository in the container (default /workspace)")
	flags.Var(option.Choice(&a.Sandbox, "docker", "kubernetes", "local"), "sandbox",
		"where commands run; local isolates nothing (default docker)")
}

// defineModelFlags adds a run's own choices of model.
func (f *Flags) defineModelFlags(flags *pflag.FlagSet) {
	flags.StringVar(&f.Spec.Model, "model", "", "the model's `name` at the endpoint (default: one that it serves)")
	flags.StringVar(&f.Spec.PlannerModel, "planner-model", "", "the `name` of another model, for plans")
	flags.StringVar(&f.Spec.ExecutorModel, "executor-model", "", "the `name` of another model, for the steps")
	if runs.HasReviewer(f.Spec) {
		flags.StringVar(&f.Spec.ReviewerModel, "reviewer-model", "", "the `name` of another model, for the review and the summary")
	}
	flags.StringVar(&f.Spec.ReasoningEffort, "reasoning-effort", "",
		"a `level` such as low or high; for Claude it turns on adaptive thinking, and none turns that off (default: not sent)")
	flags.Float64Var(&f.temperature, "temperature", 0, "the sampling temperature, a `number` (default: not sent)")
	flags.Uint32Var(&f.Spec.ContextWindow, "context-window", 0, "the model's context, in `tokens` (default: from --price-list, or 128000)")
}

// ReadSpec turns the flags into the spec.
func ReadSpec(a *app.App, f *Flags, flags *pflag.FlagSet) (err error) {
	spec := f.Spec
	spec.AutoApprove = f.gates.read(flags)
	spec.KnownFailures = project.KnownFailures(spec.GetKnownFailures())
	spec.AllowHosts = option.Trimmed(spec.GetAllowHosts())
	spec.AllowCommands = option.Trimmed(spec.GetAllowCommands())
	spec.Environment.Sandbox = a.Backend()
	f.Publish.PullRequest = f.Publish.GetPullRequest() || f.Publish.GetDraft()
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
	case spec.GetRequireProof() && flags.Changed("proof-time") && spec.GetLimits().GetProofTime().AsDuration() == 0:
		return errors.New("--require-proof needs time for proof; give --proof-time above 0")
	case slices.ContainsFunc(spec.GetChecks(), func(check string) bool { return strings.TrimSpace(check) == "" }):
		return errors.New("--check is empty; give it a command")
	}
	return protovalidate.Validate(spec)
}
