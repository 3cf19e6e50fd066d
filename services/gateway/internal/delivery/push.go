package delivery

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
)

// push stops the run for what the git host does. A failure on this side is tried again.
func (p *Publisher) push(ctx context.Context, run *pb.Run) error {
	address, branch := run.GetSpec().GetPublish().GetUrl(), run.GetBranch()
	found, err := p.remotes.branches(ctx, address, branch)
	tip := found.tips[branch]
	switch {
	case err != nil:
		return p.pushFailed(err)
	case tip == run.GetDelivery().GetCommit(): // an earlier try got this far
		return nil
	case tip != "" && run.GetFollowUp() == nil:
		const text = "%s has got a branch %s since the run began, and a first run never pushes to one that exists"
		return p.pushFailed(fmt.Errorf(text, address, branch))
	}
	return withRepository(ctx, p.sources, run.GetSource(), func(repo repository) error {
		if err := repo.unbundle(ctx, p.blobs, run, run.GetDelivery().GetBundle()); err != nil {
			return err
		}
		if run.GetFollowUp() != nil {
			return p.moveForward(ctx, repo, run, tip)
		}
		return p.swap(ctx, repo, run, "", run.GetDelivery().GetCommit())
	})
}

// moveForward pushes a follow-up's commit to a branch that is at tip.
func (p *Publisher) moveForward(ctx context.Context, repo repository, run *pb.Run, tip string) error {
	history, err := readHistory(ctx, p.sources, runs.BranchTip(run))
	if err != nil {
		return err
	}
	mayMove := isVerifiedTip(history, run, tip)
	if !mayMove && tip != "" && p.hasArrived(ctx, repo, run) {
		return nil
	}
	// First, since a merge often deletes the branch too, and is the better explanation.
	if err := p.remotes.checkOpen(ctx, run); err != nil {
		return queue.Stop(pb.Cause_CAUSE_PUBLISH, "nothing was pushed: %v. %s", err, keptAdvice(run))
	}
	if !mayMove {
		return branchMoved(run, tip)
	}
	return p.swap(ctx, repo, run, tip, run.GetDelivery().GetCommit())
}

// isVerifiedTip reports whether a remote's branch is where it was when the run began. It may also
// have caught up with the run's base, as when a person pushes the commits that the run took from their clone.
func isVerifiedTip(base History, run *pb.Run, tip string) bool {
	followUp := run.GetFollowUp()
	switch followUp.GetRemoteTip() {
	case tip:
		return true
	case "":
		return hasOwnName(run) && base.Contains(tip, followUp.GetFirstCommit())
	default:
		return base.Contains(tip, followUp.GetRemoteTip())
	}
}

// hasArrived reports whether the remote's branch has the run's commit behind newer ones: after an earlier try, or a person's merge.
func (p *Publisher) hasArrived(ctx context.Context, repo repository, run *pb.Run) bool {
	address, ref := run.GetSpec().GetPublish().GetUrl(), "refs/heads/"+run.GetBranch()
	if err := p.remotes.run(ctx, repo.Dir, address, "fetch", "--quiet", "--no-tags", "--", address, ref); err != nil {
		return false
	}
	return repo.IsAncestor(ctx, run.GetDelivery().GetCommit(), "FETCH_HEAD")
}

// swap sets the remote's branch to a commit if it is still at tip, which must be an ancestor of that. "" is no branch.
func (p *Publisher) swap(ctx context.Context, repo repository, run *pb.Run, tip, commit string) error {
	address, branch := run.GetSpec().GetPublish().GetUrl(), run.GetSpec().GetBranch()
	// The lease forces nothing: it makes the host refuse a branch that is anywhere else, where a plain push could move it forward.
	ref := "refs/heads/" + branch
	lease := "--force-with-lease=" + ref + ":" + tip
	err := p.remotes.run(ctx, repo.Dir, address, "-c", "push.negotiate=true", "push", "--quiet", lease, "--", address, commit+":"+ref)
	if err == nil {
		return nil
	}
	found, listErr := p.remotes.branches(ctx, address, branch)
	now := found.tips[branch]
	switch {
	case now == commit: // the git of a gateway that has died was quicker
		return nil
	case listErr == nil && now != tip && run.GetFollowUp() != nil:
		return branchMoved(run, now)
	}
	return p.pushFailed(err)
}

func branchMoved(run *pb.Run, tip string) error {
	fate := fmt.Sprintf("has moved to %.10s", tip)
	if tip == "" {
		fate = "has been deleted"
	}
	const text = "nothing was pushed: the branch %s at %s %s since the run began, and the work was verified on %.10s. %s"
	return queue.Stop(pb.Cause_CAUSE_PUBLISH, text,
		run.GetBranch(), run.GetSpec().GetPublish().GetUrl(), fate, runs.BranchTip(run).GetBase(), keptAdvice(run))
}

func keptAdvice(run *pb.Run) string {
	const text = "The commit is kept: `greenlight fetch %s --branch NAME` gives it. " +
		"To have the work done again on the branch as it is now, use `greenlight cancel %[1]s` and `greenlight followup %s TASK`"
	return fmt.Sprintf(text, run.GetId(), run.GetFollowUp().GetRunId())
}

func (p *Publisher) pushFailed(err error) error {
	explained := p.remotes.Explain(err)
	text := strings.ToLower(err.Error())
	switch {
	case bus.Full(err):
		return explained
	case strings.Contains(text, "returned error: 429"): // git does not pass on how long to wait
		return queue.Park(time.Minute, errors.New("the git host has had too many requests"))
	case wantsSignature(text):
		const advice = "If the host wants signed commits, the operator gives --sign-key and --committer; then start the run anew"
		return queue.Stop(pb.Cause_CAUSE_PUBLISH, "the push failed: %v. %s", explained, advice)
	}
	return queue.Stop(pb.Cause_CAUSE_PUBLISH, "the push failed: %v", explained)
}

// wantsSignature spots the words in which GitHub, GitLab and Gitea refuse a commit that is not signed.
func wantsSignature(refusal string) bool {
	return regexp.MustCompile(`verified signature|must be signed|unverified commit`).MatchString(refusal)
}
