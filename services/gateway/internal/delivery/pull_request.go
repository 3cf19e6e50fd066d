package delivery

import (
	"cmp"
	"context"
	"fmt"
	"time"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/report"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// Project is the repository at a git URL, on its forge.
func (r *Remotes) Project(address string) (forge.Project, error) {
	hosted, err := r.hosts.Find(address)
	hosted.Timeout = r.timeout
	return hosted, err
}

// project is the repository that gets a run's pull request.
func (r *Remotes) project(run *pb.Run) (forge.Project, error) {
	return r.Project(pullRequestRepository(run.GetSpec().GetPublish()))
}

func pullRequestRepository(publish *pb.Publish) string {
	return cmp.Or(publish.GetPullRequestRepository(), publish.GetUrl())
}

// fork is the path of the repository that a run is pushed to, if its pull request goes to another.
func (r *Remotes) fork(run *pb.Run) string {
	pushedTo, _ := r.Project(run.GetSpec().GetPublish().GetUrl())
	target, _ := r.project(run)
	if pushedTo.Is(target) {
		return ""
	}
	return pushedTo.Path
}

// rateLimit is nil unless one holds at a run's forge.
func (r *Remotes) rateLimit(run *pb.Run) *forge.LimitError {
	hosted, err := r.project(run)
	if err != nil || !hosted.LimitedUntil().After(time.Now()) {
		return nil
	}
	return &forge.LimitError{Until: hosted.LimitedUntil()}
}

// checkOpen fails unless the pull request that a follow-up adds to, if there is one, is known to be open.
func (r *Remotes) checkOpen(ctx context.Context, run *pb.Run) error {
	url := run.GetFollowUp().GetPullRequestUrl()
	if url == "" {
		return nil
	}
	hosted, err := r.project(run)
	if err != nil {
		return err
	}
	found, err := hosted.Read(ctx, url)
	switch {
	case err != nil:
		return r.hosts.Explain(fmt.Errorf("cannot read the pull request %s: %w", url, err))
	case found.Merged:
		return fmt.Errorf("the pull request %s is merged, so its branch takes no more commits; start anew with `greenlight run`", url)
	case !found.Open:
		return fmt.Errorf("the pull request %s is closed; reopen it, or start anew with `greenlight run`", url)
	}
	return nil
}

// announce gives the address of a pushed run's pull request, which it opens or adds to.
func (p *Publisher) announce(ctx context.Context, run *pb.Run) (string, error) {
	url, err := p.openOrUpdate(ctx, run)
	if err != nil {
		explained := p.remotes.hosts.Explain(err)
		return "", queue.Stop(pb.Cause_CAUSE_PUBLISH, "the branch is pushed, but the pull request failed: %v", explained)
	}
	return url, nil
}

func (p *Publisher) openOrUpdate(ctx context.Context, run *pb.Run) (string, error) {
	hosted, err := p.remotes.project(run)
	if err != nil {
		return "", err
	}
	url := cmp.Or(run.GetFollowUp().GetPullRequestUrl(), run.GetDraft().GetPullRequestUrl())
	if url == "" {
		url, err = hosted.Open(ctx, forge.PullRequest{
			Head:   run.GetBranch(),
			Fork:   p.remotes.fork(run),
			Commit: run.GetDelivery().GetCommit(),
			Base:   run.GetSpec().GetPublish().GetBase(),
			Title:  report.Title(run),
			Body:   report.PullRequest(run),
		})
	}
	if err == nil && runs.DraftTip(run) != "" {
		return url, promote(ctx, hosted, url, run)
	}
	if err != nil || run.GetFollowUp() == nil {
		return url, err
	}
	// A person may have edited the text, or opened the pull request, so it is only added to.
	found, err := hosted.Read(ctx, url)
	if err != nil {
		return "", err
	}
	body := report.WithFollowUp(found.Body, run)
	if body == found.Body {
		return url, nil
	}
	return url, hosted.SetBody(ctx, url, body)
}
