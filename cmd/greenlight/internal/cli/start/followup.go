package start

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/source"
)

// FollowUpCommand makes `greenlight followup`.
func FollowUpCommand(a *app.App) *cobra.Command {
	var f *Flags
	followUp := func(ctx context.Context, c *client.Client, parent *pb.Run) error {
		return startFollowUp(ctx, a, c, f, parent)
	}
	command := a.OnRun("followup ID TASK", "Add a commit to the branch and the pull request of a delivered run", app.WithWorkers, followUp)
	onRun := command.RunE
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) < 2 {
			return errors.New(`give a run's id and the task, as in: greenlight followup ID "Handle an empty cart too"`)
		}
		if err := f.readTask(args[1:]); err != nil {
			return err
		}
		if err := readFollowUpSpec(a, f, command.Flags()); err != nil {
			return err
		}
		return onRun(command, args[:1])
	}
	f = newFollowUpFlags(a, command.Flags())
	return command
}

// newFollowUpFlags defines the flags of run, less their defaults.
func newFollowUpFlags(a *app.App, flags *pflag.FlagSet) *Flags {
	f := NewFlags(a, pb.RunKind_RUN_KIND_CHANGE, flags)
	flags.VisitAll(func(flag *pflag.Flag) {
		flag.Usage, _, _ = strings.Cut(flag.Usage, " (default")
		// A variable that is meant for new runs does not replace what this one had. These two are about the process too.
		if flag.Name != "detach" && flag.Name != "sandbox" {
			option.TypedOnly(flags, flag.Name)
		}
	})
	f.Repo = ""
	repo := flags.Lookup("repo")
	repo.DefValue = ""
	repo.Usage = "the `folder` or git URL that has the branch (default: this one, or the one that the run came from)"
	flags.Lookup("ref").Hidden = true
	flags.Lookup("branch").Hidden = true
	flags.Lookup("draft-pr").Hidden = true
	return f
}

func readFollowUpSpec(a *app.App, f *Flags, flags *pflag.FlagSet) error {
	if err := ReadSpec(a, f, flags); err != nil {
		return err
	}
	if !option.Typed(flags, "sandbox") {
		f.Spec.Environment.Sandbox = pb.Sandbox_SANDBOX_UNSPECIFIED
	}
	if f.Publish.GetBase() != "" && !f.Publish.GetPullRequest() {
		return errors.New("--pr-base is for a new pull request, so needs --pr; change the base of one that exists on its forge")
	}
	for _, name := range []string{"push", "pr", "no-review", "require-proof", "yes"} {
		on, _ := flags.GetBool(name)
		if flags.Changed(name) && !on {
			return fmt.Errorf("a follow-up cannot turn --%s off; leave it out, or start a new run with `greenlight run --ref BRANCH`", name)
		}
	}
	return nil
}

func startFollowUp(ctx context.Context, a *app.App, c *client.Client, f *Flags, parent *pb.Run) error {
	branch := parent.GetSpec().GetBranch()
	if f.Source.Ref != "" && f.Source.Ref != branch {
		return fmt.Errorf("a follow-up starts from the tip of %s; leave out --ref, or start a new run with `greenlight run --ref`", branch)
	}
	if err := c.Ready(f.detach); err != nil {
		return err
	}
	root, err := namedRoot(ctx, f.Repo, parent)
	if err != nil {
		return err
	}
	if err := aimPush(ctx, a, f, parent, cmp.Or(root, checkout.Nearest(ctx, parent))); err != nil {
		return err
	}
	request := &pb.FollowUpRunRequest{RunId: parent.GetId(), Spec: f.Spec, IdempotencyKey: rand.Text()}
	if err := attachBranch(ctx, a, c, request, parent, cmp.Or(root, f.Repo)); err != nil {
		return err
	}
	run, err := callFollowUp(ctx, a, c, request, parent)
	if err != nil {
		return err
	}
	follow.TellLowered(a, f.Spec, run)
	return follow.Run(ctx, a, c, run, follow.Options{History: true, Detach: f.detach, Clone: root})
}

// namedRoot is the top of the folder that --repo names, or "" if it names none.
func namedRoot(ctx context.Context, repo string, parent *pb.Run) (string, error) {
	if repo == "" {
		return "", nil
	}
	if IsRemote(repo) {
		return "", source.CheckURL(repo)
	}
	root, err := source.Root(ctx, repo)
	if err != nil {
		return "", err
	}
	return root, checkout.CheckHoldsBase(ctx, root, parent)
}

// aimPush finds where a folder's branch goes, if this is the first run to push it.
func aimPush(ctx context.Context, a *app.App, f *Flags, parent *pb.Run, root string) error {
	if f.Spec.GetPublish() == nil || parent.GetSpec().GetPublish() != nil {
		return nil
	}
	if IsRemote(f.Repo) {
		f.Publish.Url = f.Repo
		return nil
	}
	if root == "" || source.IsURL(parent.GetSource().GetOrigin()) {
		return nil
	}
	askedBase := f.Publish.GetBase()
	f.Source.Ref = parent.GetSpec().GetBranch()
	err := findRemote(ctx, a, f, git.Repo{Dir: root})
	f.Publish.Base = askedBase // a branch that a person has pushed tracks its own name, which is nothing to merge into
	return err
}

// attachBranch gives a request the user's copy of a run's branch, if they have one. repo is a URL, the top of a folder, or "".
func attachBranch(ctx context.Context, a *app.App, c *client.Client, request *pb.FollowUpRunRequest, parent *pb.Run, repo string) error {
	if parent.GetDelivery() == nil { // the gateway will say why that cannot be followed up
		return nil
	}
	f := &Flags{Repo: repo, Source: source.Options{Ref: parent.GetBranch()}}
	root := ""
	if !IsRemote(repo) {
		root = rootWithBranch(ctx, parent, repo)
		if root == "" {
			return nil
		}
		f.Source.Ref = "refs/heads/" + parent.GetBranch()
		warnOfUncommitted(ctx, a, root, parent.GetBranch())
		if err := checkPushable(ctx, a, git.Repo{Dir: root}, parent); err != nil {
			return err
		}
	}
	attached := new(pb.CreateRunRequest)
	if err := AttachSource(ctx, a, c, attached, f, root); err != nil {
		return err
	}
	if attached.GetUpload() != nil {
		request.Source = &pb.FollowUpRunRequest_Upload{Upload: attached.GetUpload()}
	} else {
		request.Source = &pb.FollowUpRunRequest_Remote{Remote: attached.GetRemote()}
	}
	return nil
}

// rootWithBranch looks in the named folder, or else in this one and then in the one that the run came from.
func rootWithBranch(ctx context.Context, run *pb.Run, named string) string {
	roots := []string{named}
	if named == "" {
		roots = []string{checkout.Nearest(ctx, run), checkout.Origin(ctx, run)}
	}
	for _, root := range slices.Compact(roots) {
		repo := git.Repo{Dir: root}
		if root != "" && repo.Commit(ctx, "refs/heads/"+run.GetBranch()) != "" {
			return root
		}
	}
	return ""
}

func warnOfUncommitted(ctx context.Context, a *app.App, root, branch string) {
	dir, _ := checkout.CheckedOutIn(ctx, git.Repo{Dir: root}, branch)
	if dir == "" {
		return
	}
	changed, _ := git.Repo{Dir: dir}.Run(ctx, "status", "--porcelain")
	if changed != "" {
		a.Stderr.Warn("The uncommitted work in " + prose.Line(dir) + " is left out: a follow-up starts from the branch's last commit.")
	}
}

// checkPushable refuses a person's own commits on a pushed branch, if they could not go with the follow-up's.
func checkPushable(ctx context.Context, a *app.App, repo git.Repo, parent *pb.Run) error {
	ref := "refs/heads/" + parent.GetBranch()
	tip := repo.Commit(ctx, ref)
	if !parent.GetDelivery().GetPushed() || repo.IsAncestor(ctx, tip, parent.GetDelivery().GetCommit()) {
		return nil
	}
	remote, _ := upstream(ctx, repo, ref)
	return source.CheckUnpushed(ctx, repo, tip, remote, a.Hosting.GitTimeout)
}

// callFollowUp makes the call, and says so if a git host keeps it waiting.
func callFollowUp(ctx context.Context, a *app.App, c *client.Client, request *pb.FollowUpRunRequest, parent *pb.Run) (*pb.Run, error) {
	address := cmp.Or(request.GetSpec().GetPublish().GetUrl(), parent.GetSpec().GetPublish().GetUrl())
	if address != "" {
		notice := noticeWait(a, address)
		defer notice.Stop()
	}
	response, err := c.FollowUpRun(ctx, request)
	return response.GetRun(), err
}
