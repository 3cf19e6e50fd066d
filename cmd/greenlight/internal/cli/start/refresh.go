package start

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/app"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/checkout"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/cli/follow"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/client"
	"github.com/greenlight/greenlight/cmd/greenlight/internal/option"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/git"
	"github.com/greenlight/greenlight/internal/prose"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
)

// RefreshCommand makes `greenlight refresh`.
func RefreshCommand(a *app.App) *cobra.Command {
	var (
		r       = refresher{app: a}
		gates   gateFlags
		command *cobra.Command
	)
	refresh := func(ctx context.Context, c *client.Client, run *pb.Run) error {
		r.client, r.run = c, run
		return r.refresh(ctx, gates.read(command.Flags()))
	}
	command = a.OnRun("refresh ID", "Merge the base's new tip with a run's work, and verify the result", app.WithWorkers, refresh)
	flags := command.Flags()
	flags.StringVar(&r.onto, "onto", "", "the branch, tag or `commit` to merge with (default: the branch that the run started from)")
	gates.add(flags)
	option.TypedOnly(flags, "onto", "auto-approve", "yes") // a variable that is meant for new runs does not replace what this one had
	app.DetachFlag(flags, &r.detach)
	return command
}

// A refresher carries out one `greenlight refresh`.
type refresher struct {
	app    *app.App
	client *client.Client
	run    *pb.Run
	onto   string
	detach bool
}

func (r refresher) refresh(ctx context.Context, autoApprove pb.AutoApprove) error {
	if err := r.client.Ready(r.detach); err != nil {
		return err
	}
	request := &pb.RefreshRunRequest{RunId: r.run.GetId(), AutoApprove: autoApprove}
	if err := r.attach(ctx, request); err != nil {
		return err
	}
	response, err := r.call(ctx, request)
	if err != nil {
		return err
	}
	run := response.GetRun()
	if response.GetOutcome() != pb.RefreshOutcome_REFRESH_OUTCOME_MERGED {
		return r.showUnchanged(ctx, run, response.GetOutcome())
	}
	if response.GetRepeated() {
		const text = "Run %s is already making this merge, and keeps its --auto-approve %s."
		r.app.Stderr.Prose(fmt.Sprintf(text, run.GetId(), runs.Word(run.GetSpec().GetAutoApprove(), "AUTO_APPROVE_")))
	} else {
		follow.TellLowered(r.app, &pb.RunSpec{AutoApprove: autoApprove}, run)
	}
	if run.GetId() != r.run.GetId() {
		return follow.Run(ctx, r.app, r.client, run, follow.Options{History: true, Detach: r.detach})
	}
	follow.MarkAnswered(r.app, run)
	return follow.Run(ctx, r.app, r.client, run, follow.SinceFound(r.client, r.detach))
}

// call says so if a git host keeps it waiting.
func (r refresher) call(ctx context.Context, request *pb.RefreshRunRequest) (*pb.RefreshRunResponse, error) {
	r.app.Stderr.Status("merging…")
	defer r.app.Stderr.Status("")
	if request.GetUpload() == nil {
		notice := noticeWait(r.app, r.run.GetSource().GetOrigin())
		defer notice.Stop()
	}
	return r.client.RefreshRun(ctx, request)
}

func (r refresher) showUnchanged(ctx context.Context, run *pb.Run, outcome pb.RefreshOutcome) error {
	base := prose.Line(cmp.Or(r.onto, runs.BranchName(runs.Upstream(run).GetBranch())))
	if outcome == pb.RefreshOutcome_REFRESH_OUTCOME_CONTAINED {
		r.app.Stderr.Prose(fmt.Sprintf("The work of run %s is already in %s. Nothing was changed.", run.GetId(), base))
	} else {
		r.app.Stderr.Prose(fmt.Sprintf("Run %s is already up to date with %s. Nothing was changed.", run.GetId(), base))
	}
	if run.GetId() != r.run.GetId() && !checkout.IsImported(ctx, run) { // as when the branch was checked out, or another person approved
		r.app.Stderr.Print("  If your copy of the branch lacks that run's commit: greenlight fetch " + run.GetId())
	}
	if runs.Working(run) { // as after a refresh that was interrupted
		return follow.Run(ctx, r.app, r.client, run, follow.SinceFound(r.client, r.detach))
	}
	if runs.Waiting(run) {
		r.app.Stderr.Outcome(run)
	}
	return r.app.Conclude(run, run.GetBranch())
}

// attach uploads what only this machine has: the new base, and a delivered branch that a person may have added to.
func (r refresher) attach(ctx context.Context, request *pb.RefreshRunRequest) error {
	if !needsBase(r.run) { // the gateway will say why it cannot be refreshed
		return nil
	}
	origin := r.run.GetSource().GetOrigin()
	if !source.IsHosted(origin) {
		if err := r.attachBase(ctx, request); err != nil {
			return err
		}
	} else if r.onto != "" {
		request.Base = &pb.RefreshRunRequest_Onto{Onto: r.onto}
	}
	if !runs.Final(r.run) {
		return nil
	}
	branch := new(pb.FollowUpRunRequest)
	err := attachBranch(ctx, r.app, r.client, branch, r.run, "")
	request.BranchUpload = branch.GetUpload()
	return err
}

// needsBase rules out the runs that are refused whatever their base. For one that has been merged, the call may be a repeat.
func needsBase(run *pb.Run) bool {
	isChange := run.GetSpec().GetKind() == pb.RunKind_RUN_KIND_CHANGE
	return isChange && (follow.HasWorkToMerge(run) || run.GetMerge() != nil)
}

func (r refresher) attachBase(ctx context.Context, request *pb.RefreshRunRequest) error {
	origin := r.run.GetSource().GetOrigin()
	f := &Flags{Repo: origin, Source: source.Options{Ref: cmp.Or(r.onto, runs.Upstream(r.run).GetBranch())}}
	f.forWaitingRun = !runs.Final(r.run)
	if f.Source.Ref == "" {
		const text = "run %s names no branch that it started from; give one, as in: greenlight refresh %[1]s --onto main"
		return fmt.Errorf(text, r.run.GetId())
	}
	if runs.GetsMergeCommit(r.run) {
		f.Source.Since = runs.Upstream(r.run).GetStart()
	}
	var root string
	if !strings.HasPrefix(origin, "file://") {
		root = r.baseRoot(ctx)
		if root == "" {
			return fmt.Errorf("run %s came from %s, which is not on this machine; refresh it in a clone that has commit %.10s",
				r.run.GetId(), origin, r.run.GetSource().GetHead())
		}
		ref, err := r.localRef(ctx, git.Repo{Dir: root})
		if err != nil {
			return err
		}
		f.Source.Ref = ref
	}
	attached := new(pb.CreateRunRequest)
	err := AttachSource(ctx, r.app, r.client, attached, f, root)
	request.Base = &pb.RefreshRunRequest_Upload{Upload: attached.GetUpload()}
	return err
}

// baseRoot is the repository to take the new base from, or "". It says so if the user stands in another.
func (r refresher) baseRoot(ctx context.Context) string {
	root := checkout.BaseRoot(ctx, r.run)
	if r.onto != "" {
		root = cmp.Or(checkout.Nearest(ctx, r.run), root)
	}
	here, _ := source.Root(ctx, ".") // the user may stand in no repository
	if root != "" && here != "" && root != here {
		r.app.Stderr.Warn("The new base is read from " + prose.Line(root) + ", where the run came from, and not from this clone.")
	}
	return root
}

// localRef is the revision to take from a folder. It is "" for the checkout as it is, uncommitted work included.
func (r refresher) localRef(ctx context.Context, repo git.Repo) (string, error) {
	ref := cmp.Or(r.onto, checkout.BaseBranch(ctx, repo, r.run))
	tip, taken := repo.Commit(ctx, ref), runs.Upstream(r.run).GetCommit()
	switch {
	case tip == "":
		return "", fmt.Errorf("%s has no branch, tag or commit %q; name the base with --onto", repo.Dir, runs.BranchName(ref))
	case tip == taken:
		return ref, nil
	case r.onto == "" && repo.Dir != r.run.GetSource().GetOrigin() && repo.IsAncestor(ctx, tip, taken):
		const text = "%s in %s is older than commit %.10s, on which the work builds; run `git pull` there, or give --onto"
		return "", fmt.Errorf(text, runs.BranchName(ref), repo.Dir, taken)
	case r.onto == "" && repo.Commit(ctx, taken) == "":
		const text = "%s lacks commit %.10s, on which the work builds, so its %s may be older than that; " +
			"run `git pull` there, or if the branch was rewritten give --onto %[3]s"
		return "", fmt.Errorf(text, repo.Dir, taken, runs.BranchName(ref))
	}
	if r.run.GetSpec().GetPublish() != nil {
		remote, _ := upstream(ctx, repo, ref)
		return ref, source.CheckUnpushed(ctx, repo, tip, remote, r.app.Hosting.GitTimeout)
	}
	if r.run.GetSource().GetUncommittedFiles() == 0 || runs.GetsMergeCommit(r.run) {
		return ref, nil
	}
	started := "The run started from uncommitted work in " + prose.Line(runs.Uncommitted(r.run.GetSource())) + ". "
	if r.onto == "" && source.Branch(ctx, repo, "HEAD") == ref {
		r.app.Stderr.Warn(started + "The new base is the checkout as it is now, with whatever is still uncommitted.")
		return "", nil
	}
	r.app.Stderr.Warn(started + "The new base has only what is committed there.")
	return ref, nil
}
