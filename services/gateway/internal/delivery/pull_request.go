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
	project, err := r.hosts.Find(address)
	project.Timeout = r.timeout
	return project, err
}

// pullProject is the repository that gets a run's pull request.
func (r *Remotes) pullProject(run *pb.Run) (forge.Project, error) {
	return r.Project(pullRequestRepository(run.GetSpec().GetPublish()))
}

func pullRequestRepository(publish *pb.Publish) string {
	return cmp.Or(publish.GetPullRequestRepository(), publish.GetUrl())
}

// fork is the path of the repository that a run is pushed to, if its pull request goes to another.
func (r *Remotes) fork(run *pb.Run) string {
	pushedTo, _ := r.Project(run.GetSpec().GetPublish().GetUrl())
	target, _ := r.pullProject(run)
	if pushedTo.Is(target) {
		return ""
	}
	return pushedTo.Path
}

// rateLimit is nil unless one holds at a run's forge.
func (r *Remotes) rateLimit(run *pb.Run) *forge.LimitError {
	project, err := r.pullProject(run)
	if err != nil || !project.LimitedUntil().After(time.Now()) {
		return nil
	}
	return &forge.LimitError{Until: project.LimitedUntil()}
}

// readPull asks a run's forge for a pull request. Its error is fit to show.
func (r *Remotes) readPull(ctx context.Context, run *pb.Run, url string) (forge.Pull, error) {
	project, err := r.pullProject(run)
	if err != nil {
		return forge.Pull{}, err
	}
	found, err := project.Read(ctx, url)
	if err != nil {
		return found, r.Explain(fmt.Errorf("cannot read the pull request %s: %w", url, err))
	}
	return found, nil
}

// checkOpen fails unless the pull request that a follow-up adds to, if there is one, is known to be open.
func (r *Remotes) checkOpen(ctx context.Context, run *pb.Run) error {
	url := run.GetFollowUp().GetPullRequestUrl()
	if url == "" {
		return nil
	}
	found, err := r.readPull(ctx, run, url)
	switch {
	case err != nil:
		return err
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
		explained := p.remotes.Explain(err)
		return "", queue.Stop(pb.Cause_CAUSE_PUBLISH, "the branch is pushed, but the pull request failed: %v", explained)
	}
	return url, nil
}

func (p *Publisher) openOrUpdate(ctx context.Context, run *pb.Run) (string, error) {
	project, err := p.remotes.pullProject(run)
	if err != nil {
		return "", err
	}
	url := cmp.Or(run.GetFollowUp().GetPullRequestUrl(), run.GetDraft().GetPullRequestUrl())
	if url == "" {
		url, err = project.Open(ctx, forge.PullRequest{
			Head:   run.GetBranch(),
			Fork:   p.remotes.fork(run),
			Commit: run.GetDelivery().GetCommit(),
			Base:   run.GetSpec().GetPublish().GetBase(),
			Title:  report.Title(run),
			Body:   report.PullRequest(run),
		})
		if err != nil {
			return "", err
		}
	}
	switch {
	case runs.DraftTip(run) != "":
		err = promote(ctx, project, url, run)
	case run.GetFollowUp() != nil:
		err = describeFollowUp(ctx, project, url, run)
	}
	return url, err
}

// describeFollowUp only adds to a pull request's text, as a person may have edited that, or written it.
func describeFollowUp(ctx context.Context, project forge.Project, url string, run *pb.Run) error {
	found, err := project.Read(ctx, url)
	if err != nil {
		return err
	}
	body := report.WithFollowUp(found.Body, run)
	if body == found.Body {
		return nil
	}
	return project.SetBody(ctx, url, body)
}
