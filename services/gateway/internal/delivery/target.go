package delivery

import (
	"context"
	"fmt"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/source"
)

// settleBase sets the repository and the branch that a run's pull request is to merge into.
// wanted may be HEAD, and found are the branches of the repository that the run is pushed to.
func (r *Remotes) settleBase(ctx context.Context, run *pb.Run, wanted string, found remoteBranches) error {
	publish := run.GetSpec().GetPublish()
	if !publish.GetPullRequest() {
		publish.Base, publish.PullRequestRepository = "", ""
		return nil
	}
	other, err := r.otherTarget(ctx, run)
	if err != nil {
		return r.hosts.Explain(err)
	}
	if other != "" {
		there, err := r.branches(ctx, other, wanted)
		if err != nil {
			return r.hosts.Explain(fmt.Errorf("cannot reach %s: %w", other, err))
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
func (r *Remotes) otherTarget(ctx context.Context, run *pb.Run) (string, error) {
	publish := run.GetSpec().GetPublish()
	pushedTo, err := r.Project(publish.GetUrl())
	if err != nil {
		return "", err
	}
	if asked := publish.GetPullRequestRepository(); asked != "" {
		if err := source.CheckURL(asked); err != nil {
			return "", fmt.Errorf("--pr-repo: %w", err)
		}
		target, err := r.Project(asked)
		switch {
		case target.Host != pushedTo.Host:
			return "", fmt.Errorf("--pr-repo must be on the forge that the branch is pushed to, %s", pushedTo.URL)
		case err != nil || target.Is(pushedTo):
			return "", err
		}
		return asked, nil
	}
	client, err := pushedTo.Client()
	if err != nil {
		return "", err
	}
	repository, err := client.Repository(ctx)
	if err != nil {
		return "", fmt.Errorf("the token cannot read %s on its forge: %w", pushedTo.Path, err)
	}
	parent := pushedTo
	parent.Path = repository.Parent
	if repository.Parent == "" || r.policy.CheckGit(run.GetTenant(), parent.CloneURL()) != nil {
		return "", nil
	}
	return parent.CloneURL(), nil
}
