package start

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/ui"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
)

// A verification is one use of `greenlight verify`.
type verification struct {
	app   *app.App
	flags *Flags
	files verdictFiles
}

// VerifyCommand makes `greenlight verify`.
func VerifyCommand(a *app.App) *cobra.Command {
	spec := &pb.RunSpec{Kind: pb.RunKind_RUN_KIND_VERIFY, Environment: &pb.Environment{}, Verification: &pb.Verification{}}
	v := &verification{app: a, flags: &Flags{Spec: spec}}
	command := &cobra.Command{
		Use: "verify BASE..HEAD", Short: "Give a verdict on anyone's commits, with no model",
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              v.run,
	}
	v.define(command.Flags())
	return command
}

func (v *verification) define(flags *pflag.FlagSet) {
	f := v.flags
	f.defineRepoFlag(flags)
	option.Under(flags, "Checks", f.defineCheckFlags)
	f.DefineEnvironment(v.app, flags)
	flags.StringSliceVar(&f.Spec.AllowHosts, "allow-host", nil, "a `host` that the checks may reach; repeatable")
	flags.StringSliceVar(&f.Spec.Verification.Hosts, "setup-host", nil,
		"a `host` that setup may reach for the head, besides those that it reached for the base; repeatable")
	f.limits.AddForChecks(flags)
	v.files.define(flags)
	flags.StringArrayVar(&f.labels, "label", nil, "`KEY=VALUE`, by which list finds the run; repeatable")
	app.DetachFlag(flags, &f.detach)
}

func (v *verification) run(command *cobra.Command, args []string) error {
	ctx, a, f := command.Context(), v.app, v.flags
	if err := v.readRange(args); err != nil {
		return err
	}
	if err := v.files.check(f.detach); err != nil {
		return err
	}
	f.Spec.Verification.Hosts = option.Trimmed(f.Spec.GetVerification().GetHosts())
	if !IsRemote(f.Repo) {
		if err := v.readCheckout(ctx); err != nil {
			return err
		}
	}
	a.NeedsNoModel = true
	c, run, err := Create(ctx, a, f, command.Flags())
	if err != nil {
		return err
	}
	defer c.Close()
	follow.TellLowered(a, f.Spec, run)
	atEnd := func(ended *pb.Run) error {
		if ui.FailsAsBefore(ended) {
			a.Stderr.Print("  The tests that fail did so before the change. To judge the change alone, give --known-failures.")
		}
		return v.files.write(ctx, a, c, ended)
	}
	return follow.Run(ctx, a, c, run, follow.Options{History: true, Detach: f.detach, AtEnd: atEnd})
}

func (v *verification) readRange(args []string) error {
	const example = "such as `greenlight verify main..HEAD`"
	switch {
	case len(args) == 0 && len(v.flags.Spec.GetKnownFailures()) > 0:
		return errors.New("give the range before --known-failures, which takes the next word for a test's name")
	case len(args) != 1 || strings.TrimSpace(args[0]) == "":
		return errors.New("give one range to verify, " + example)
	case strings.HasPrefix(args[0], ".."): // as when a script's variable is empty
		return errors.New("the range has no base; give one, " + example)
	}
	base, head := splitRange(args[0])
	v.flags.Source = source.Options{VerifyBase: base, Ref: head}
	return v.setTask(head)
}

// longCommitID has the start of the id as its group.
var longCommitID = regexp.MustCompile(`\b([0-9a-f]{10})[0-9a-f]{30,54}\b`)

func (v *verification) setTask(headName string) error {
	task := fmt.Sprintf("Verify %s..%s", v.flags.Source.VerifyBase, headName)
	return v.flags.SetTask(longCommitID.ReplaceAllString(task, "$1"))
}

// readCheckout names the run after the branch that HEAD stands for, and tells of uncommitted work.
func (v *verification) readCheckout(ctx context.Context) error {
	root, err := source.Root(ctx, v.flags.Repo)
	if err != nil {
		return err
	}
	repo := git.Repo{Dir: root}
	head := v.flags.Source.Ref
	commit := repo.Commit(ctx, head)
	if commit == "" || commit != repo.Commit(ctx, "HEAD") {
		return nil
	}
	changed, err := repo.List(ctx, "status", "--porcelain", "-z", "--no-renames")
	if err == nil && len(changed) > 0 {
		v.app.Stderr.Warn("Only commits are verified, so the uncommitted work in " + prose.Count(len(changed), "path") + " is left out.")
	}
	if head != "HEAD" {
		return nil
	}
	branch := runs.BranchName(source.Branch(ctx, repo, head))
	return v.setTask(cmp.Or(branch, fmt.Sprintf("%.10s", commit)))
}
