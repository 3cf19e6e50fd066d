package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// sendDraft pushes a run's unapproved commit, and opens its draft pull request or brings that up to date. Each step can be repeated.
func (p *Publisher) sendDraft(ctx context.Context, run *pb.Run) (*pb.JobResult, error) {
	if p.remotes.policy.NoDrafts { // since the run began
		return nil, queue.Stop(pb.Cause_CAUSE_PUBLISH, "the operator forbids drafts, with --no-draft-pr")
	}
	if err := p.pushDraft(ctx, run); err != nil {
		return nil, err
	}
	draft := &pb.Draft{PullRequestUrl: run.GetDraft().GetPullRequestUrl()}
	err := p.openDraft(ctx, run, draft)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if errors.As(err, new(*forge.LimitError)) && draft.GetPullRequestUrl() == run.GetDraft().GetPullRequestUrl() {
		return nil, err
	}
	if err != nil {
		const text = "the branch %s is pushed, but its draft pull request failed: %v"
		draft.Problem = fmt.Sprintf(text, run.GetSpec().GetBranch(), p.remotes.Explain(err))
	}
	return &pb.JobResult{Value: &pb.JobResult_Draft{Draft: draft}}, nil
}

// pushDraft adds no unapproved work to a pull request that people have closed, or have marked as ready.
func (p *Publisher) pushDraft(ctx context.Context, run *pb.Run) error {
	url := run.GetDraft().GetPullRequestUrl()
	if url != "" {
		found, err := p.remotes.readOpenDraft(ctx, run)
		if err != nil {
			return queue.Stop(pb.Cause_CAUSE_PUBLISH, "nothing was pushed: %v", err)
		}
		if !found.Draft {
			return queue.Stop(pb.Cause_CAUSE_PUBLISH, "nothing was pushed: %s is no longer a draft, so it takes only approved work", url)
		}
	}
	err := p.advance(ctx, run, runs.DraftTip(run), run.GetDraft().GetBundle())
	if moved, is := errors.AsType[foreignTipError](err); is {
		return queue.Stop(pb.Cause_CAUSE_PUBLISH, "nothing was pushed: %v", moved)
	}
	return err
}

// pushOverDraft pushes the approved commit of a run that has drafts.
func (p *Publisher) pushOverDraft(ctx context.Context, run *pb.Run) error {
	const kept = "nothing was pushed: %v. The approved commit is kept: `greenlight fetch %s` gives it"
	if run.GetDraft().GetPullRequestUrl() != "" && !run.GetDraft().GetWithdrawn() {
		if _, err := p.remotes.readOpenDraft(ctx, run); err != nil {
			return queue.Stop(pb.Cause_CAUSE_PUBLISH, kept, err, run.GetId())
		}
	}
	err := p.advance(ctx, run, run.GetDelivery().GetCommit(), run.GetDelivery().GetBundle())
	if moved, is := errors.AsType[foreignTipError](err); is {
		const merge = ". Merge it into the branch and push that, and then use `greenlight continue %[2]s`"
		return queue.Stop(pb.Cause_CAUSE_PUBLISH, kept+merge, moved, run.GetId())
	}
	return err
}

// A foreignTipError means that a run's branch is at a commit that the run did not make.
type foreignTipError struct{ branch, tip string }

func (e foreignTipError) Error() string {
	return fmt.Sprintf("the branch %s has moved to %.10s, which is not this run's commit", e.branch, e.tip)
}

// advance moves a run's branch to a commit of a bundle, from nothing or from one of the run's drafts, which are its ancestors.
func (p *Publisher) advance(ctx context.Context, run *pb.Run, commit string, bundle *pb.Blob) error {
	branch := run.GetSpec().GetBranch()
	found, err := p.remotes.branches(ctx, run.GetSpec().GetPublish().GetUrl(), branch)
	if err != nil {
		return p.pushFailed(err)
	}
	tip := found.tips[branch]
	if tip == commit { // an earlier try got this far
		return nil
	}
	return withRepository(ctx, p.sources, run.GetSource(), func(repo repository) error {
		if err := repo.unbundle(ctx, p.blobs, run, bundle); err != nil {
			return err
		}
		isOwn := slices.Contains(run.GetDraft().GetCommits(), tip)
		switch {
		case isOwn && run.GetDelivery() == nil && run.GetDraft().GetPullRequestUrl() == "": // a person may have opened an ordinary one
			const text = "nothing was pushed: the branch %s got no draft pull request before, so it takes only approved work"
			return queue.Stop(pb.Cause_CAUSE_PUBLISH, text, branch)
		case tip == "" || isOwn:
			return p.swap(ctx, repo, run, tip, commit)
		case run.GetDelivery() != nil && p.hasArrived(ctx, repo, run):
			return nil
		}
		return foreignTipError{branch: branch, tip: tip}
	})
}

// readOpenDraft fails unless the pull request that began as a run's draft is open.
func (r *Remotes) readOpenDraft(ctx context.Context, run *pb.Run) (forge.Pull, error) {
	url := run.GetDraft().GetPullRequestUrl()
	found, err := r.readPull(ctx, run, url)
	switch {
	case err != nil:
		return found, err
	case found.Merged:
		return found, fmt.Errorf("the pull request %s is merged, so its branch takes no more commits", url)
	case !found.Open:
		return found, fmt.Errorf("the pull request %s is closed, and takes no more commits until it is reopened", url)
	}
	return found, nil
}

// openDraft notes in draft what it has done, also when it fails.
func (p *Publisher) openDraft(ctx context.Context, run *pb.Run, draft *pb.Draft) error {
	project, err := p.remotes.pullProject(run)
	if err != nil {
		return err
	}
	isNew := draft.GetPullRequestUrl() == ""
	if isNew {
		draft.PullRequestUrl, err = project.Open(ctx, forge.PullRequest{
			Head:   run.GetSpec().GetBranch(),
			Fork:   p.remotes.fork(run),
			Commit: runs.DraftTip(run),
			Base:   run.GetSpec().GetPublish().GetBase(),
			Title:  report.Title(run),
			Body:   report.DraftPullRequest(run),
			Draft:  true,
		})
		if err != nil {
			return err
		}
	}
	url := draft.GetPullRequestUrl()
	found, err := project.Read(ctx, url)
	if err != nil {
		return fmt.Errorf("cannot tell whether %s is a draft: %w", url, err)
	}
	if isNew && !found.Draft {
		return withdraw(ctx, project, found, draft)
	}
	body := report.ReplaceDraft(found.Body, report.DraftPullRequest(run))
	if body == found.Body {
		return nil
	}
	return project.SetBody(ctx, url, body)
}

// withdraw closes a pull request that was to be a draft and is none.
func withdraw(ctx context.Context, project forge.Project, found forge.Pull, draft *pb.Draft) error {
	url := draft.GetPullRequestUrl()
	if !report.HoldsDraft(found.Body) {
		return fmt.Errorf("the branch has someone else's pull request, %s", url)
	}
	if found.Open {
		if err := project.SetOpen(ctx, url, false); err != nil {
			return fmt.Errorf("the forge did not make %s a draft, and it could not be closed; close it yourself: %w", url, err)
		}
	}
	draft.Withdrawn = true
	return fmt.Errorf("the forge did not make %s a draft, so it is closed until the diff is approved", url)
}

// promote makes a run's draft the pull request of its approved work.
func promote(ctx context.Context, project forge.Project, url string, run *pb.Run) error {
	found, err := project.Read(ctx, url)
	if err != nil {
		return err
	}
	if !found.Open && run.GetDraft().GetWithdrawn() {
		if err := project.SetOpen(ctx, url, true); err != nil {
			return err
		}
	}
	body := report.ReplaceDraft(found.Body, report.PullRequest(run))
	if body != found.Body {
		if err := project.SetBody(ctx, url, body); err != nil {
			return err
		}
	}
	if err := project.MarkReady(ctx, url); err != nil {
		return fmt.Errorf("%s is still a draft; mark it as ready yourself, and continue the run: %w", url, err)
	}
	return nil
}
