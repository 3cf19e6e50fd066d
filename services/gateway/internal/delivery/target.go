package delivery

import (
	"context"
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// preparePullRequest settles where a run's pull request goes, and fails if the token could not open it.
// wanted is the branch to merge into, or HEAD, and found are the branches of the repository that the run is pushed to.
func (r *Remotes) preparePullRequest(ctx context.Context, run *pb.Run, wanted string, found remoteBranches) error {
	publish := run.GetSpec().GetPublish()
	if !publish.GetPullRequest() {
		publish.Base, publish.PullRequestRepository = "", ""
		return nil
	}
	pushedTo, err := r.readRepository(ctx, publish.GetUrl())
	if err != nil {
		return err
	}
	if run.GetFollowUp().GetPullRequestUrl() == "" {
		if err := r.settleBase(ctx, run, pushedTo, wanted, found); err != nil {
			return err
		}
	}
	return r.checkRights(ctx, pushedTo, forge.OpeningPulls)
}

// settleBase sets the repository and the branch that a new pull request is to merge into.
func (r *Remotes) settleBase(ctx context.Context, run *pb.Run, pushedTo hostedRepository, wanted string, found remoteBranches) error {
	publish := run.GetSpec().GetPublish()
	other, err := r.otherTarget(run, pushedTo)
	if err != nil {
		return r.Explain(err)
	}
	if other != "" {
		there, err := r.branches(ctx, other, wanted)
		if err != nil {
			return r.unreachable(other, err)
		}
		onlyInFork := there.tips[wanted] == "" && found.tips[wanted] != ""
		if publish.GetPullRequestRepository() != "" || !onlyInFork {
			publish.PullRequestRepository, found = other, there
		}
	}
	switch {
	case wanted != "HEAD" && found.tips[wanted] != "":
		publish.Base = wanted
	case publish.GetBase() == "" && found.defaultBranch != "":
		publish.Base = found.defaultBranch
	default:
		return fmt.Errorf("%s has no branch %s to merge into; push it, or give --pr-base", pullRequestRepository(publish), wanted)
	}
	return nil
}

// otherTarget is the repository that a run asks a pull request of, or else the one that its own was forked from.
// It is empty if that is the one that the run is pushed to.
func (r *Remotes) otherTarget(run *pb.Run, pushedTo hostedRepository) (string, error) {
	asked := run.GetSpec().GetPublish().GetPullRequestRepository()
	if asked == "" {
		return r.allowedParent(run.GetTenant(), pushedTo), nil
	}
	if err := source.CheckURL(asked); err != nil {
		return "", fmt.Errorf("--pr-repo: %w", err)
	}
	target, err := r.Project(asked)
	switch {
	case target.Host != pushedTo.Host:
		return "", fmt.Errorf("--pr-repo must be on the forge that the branch is pushed to, %s", pushedTo.URL)
	case err != nil || pushedTo.Is(target):
		return "", err
	}
	return asked, nil
}

// allowedParent is the URL that a repository was forked from. It is empty if there is none, or the tenant may not use it.
func (r *Remotes) allowedParent(tenant string, fork hostedRepository) string {
	if fork.Parent == "" {
		return ""
	}
	parent := forge.Project{Host: fork.Host, Path: fork.Parent}
	if r.policy.CheckGit(tenant, parent.CloneURL()) != nil {
		return ""
	}
	return parent.CloneURL()
}
