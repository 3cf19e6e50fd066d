package delivery

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// CheckDestination completes where a new run is to be published, and finds now what would fail only after all its work.
// origin is where its source comes from, or nil for an upload.
func (r *Remotes) CheckDestination(ctx context.Context, run *pb.Run, origin *pb.Remote) error {
	spec := run.GetSpec()
	publish := spec.GetPublish()
	publish.Url = cmp.Or(publish.GetUrl(), origin.GetUrl())
	publish.PullRequest = publish.GetPullRequest() || publish.GetDraft()
	if spec.GetKind() != pb.RunKind_RUN_KIND_CHANGE {
		return refusal.Invalidf("only a change has a branch to publish")
	}
	done, err := r.awaitDestination(ctx, run)
	if err != nil {
		return err
	}
	defer done()
	if err := r.checkNewBranch(ctx, run, origin); err != nil {
		return refusal.Invalid(err)
	}
	return nil
}

// awaitDestination checks the address that a run is published to, and takes a turn at asking it, until done is called.
func (r *Remotes) awaitDestination(ctx context.Context, run *pb.Run) (done func(), err error) {
	publish := run.GetSpec().GetPublish()
	if err := source.CheckURL(publish.GetUrl()); err != nil {
		return nil, refusal.Invalidf("the place to push to: %v", err)
	}
	if publish.GetPullRequest() {
		if _, err := r.hosts.Find(publish.GetUrl()); err != nil {
			return nil, refusal.Invalid(err)
		}
	}
	return r.awaitFetch(ctx, run.GetTenant(), publish.GetUrl())
}

// checkNewBranch asks the remote whether the run's branch is free, and prepares its pull request.
func (r *Remotes) checkNewBranch(ctx context.Context, run *pb.Run, origin *pb.Remote) error {
	spec := run.GetSpec()
	publish := spec.GetPublish()
	address := publish.GetUrl()
	startBranch := strings.TrimPrefix(origin.GetRef(), "refs/heads/")
	wanted := cmp.Or(publish.GetBase(), startBranch, "HEAD")
	found, err := r.branches(ctx, address, spec.GetBranch(), wanted)
	switch {
	case err != nil:
		return r.unreachable(address, err)
	case found.tips[spec.GetBranch()] != "":
		return fmt.Errorf("%s already has a branch %s, and Greenlight only makes new ones; choose another with --branch",
			address, spec.GetBranch())
	}
	return r.preparePullRequest(ctx, run, wanted, found)
}

// CheckFollowUp is CheckDestination for a run whose branch may be there already. It notes where that stands.
// pushed says that it must be there.
func (r *Remotes) CheckFollowUp(ctx context.Context, run *pb.Run, pushed bool) error {
	spec, followUp := run.GetSpec(), run.GetFollowUp()
	publish := spec.GetPublish()
	done, err := r.awaitDestination(ctx, run)
	if err != nil {
		return err
	}
	defer done()
	if err := r.checkOpen(ctx, run); err != nil {
		return refusal.Precondition("%v", err)
	}
	wanted := cmp.Or(publish.GetBase(), "HEAD")
	found, err := r.branches(ctx, publish.GetUrl(), spec.GetBranch(), wanted)
	if err != nil {
		return refusal.Invalid(r.unreachable(publish.GetUrl(), err))
	}
	followUp.RemoteTip = found.tips[spec.GetBranch()]
	if pushed && followUp.GetRemoteTip() == "" {
		const text = "%s no longer has the branch %s; if it is merged, start anew with `greenlight run`, and otherwise push it again"
		return refusal.Precondition(text, publish.GetUrl(), spec.GetBranch())
	}
	if !pushed && followUp.GetRemoteTip() != "" && (!hasOwnName(run) || spec.GetBranch() == found.defaultBranch) {
		const text = "%s already has a branch %s, which Greenlight did not put there, so it will not move it; " +
			"follow up without --push or --pr, and push the branch yourself"
		return refusal.Precondition(text, publish.GetUrl(), spec.GetBranch())
	}
	if err := r.preparePullRequest(ctx, run, wanted, found); err != nil {
		return refusal.Invalid(err)
	}
	return nil
}

// hasOwnName reports whether a follow-up's branch is named for the run that made it, and so is Greenlight's whoever has pushed it.
// A name that a person chose may also be that of one of the remote's own branches, into which the first commit was merged.
func hasOwnName(run *pb.Run) bool {
	return run.GetSpec().GetBranch() == runs.DefaultBranch(run.GetFollowUp().GetFirstRunId())
}
