package forge

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"

	gitea "gitea.dev/sdk"
	"github.com/google/go-github/v93/github"
	gitlab "gitlab.com/gitlab-org/api/client-go/v2"
)

// A Status is a pull request as it stands.
type Status struct {
	Open, Merged bool
	Body         string
}

// numberIn reads the address that Open gave. On every forge it ends in the number.
func numberIn(url string) (int64, error) {
	number, err := strconv.ParseInt(path.Base(url), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%s does not end in a pull request's number", url)
	}
	return number, nil
}

// Read asks for the pull request at an address that Open gave.
func (p Project) Read(ctx context.Context, url string) (Status, error) {
	number, err := numberIn(url)
	if err != nil {
		return Status{}, err
	}
	switch p.Kind {
	case GitHub:
		return p.readOnGitHub(ctx, number)
	case GitLab:
		return p.readOnGitLab(ctx, number)
	}
	return p.readOnGitea(ctx, number)
}

// SetBody replaces its text, and nothing else.
func (p Project) SetBody(ctx context.Context, url, body string) error {
	number, err := numberIn(url)
	if err != nil {
		return err
	}
	switch p.Kind {
	case GitHub:
		return p.setBodyOnGitHub(ctx, number, body)
	case GitLab:
		return p.setBodyOnGitLab(ctx, number, body)
	}
	return p.setBodyOnGitea(ctx, number, body)
}

func (p Project) readOnGitHub(ctx context.Context, number int64) (Status, error) {
	client, err := p.gitHubClient()
	if err != nil {
		return Status{}, err
	}
	owner, repo, _ := strings.Cut(p.Path, "/")
	found, _, err := client.PullRequests.Get(ctx, owner, repo, int(number))
	return Status{Open: found.GetState() == "open", Merged: found.GetMerged(), Body: found.GetBody()}, err
}

func (p Project) setBodyOnGitHub(ctx context.Context, number int64, body string) error {
	client, err := p.gitHubClient()
	if err != nil {
		return err
	}
	owner, repo, _ := strings.Cut(p.Path, "/")
	_, _, err = client.PullRequests.Edit(ctx, owner, repo, int(number), &github.PullRequest{Body: &body})
	return err
}

func (p Project) readOnGitLab(ctx context.Context, number int64) (Status, error) {
	client, err := p.gitLabClient()
	if err != nil {
		return Status{}, err
	}
	found, _, err := client.MergeRequests.GetMergeRequest(p.Path, number, nil, gitlab.WithContext(ctx))
	if err != nil {
		return Status{}, err
	}
	return Status{Open: found.State == "opened", Merged: found.State == "merged", Body: found.Description}, nil
}

func (p Project) setBodyOnGitLab(ctx context.Context, number int64, body string) error {
	client, err := p.gitLabClient()
	if err != nil {
		return err
	}
	update := &gitlab.UpdateMergeRequestOptions{Description: &body}
	_, _, err = client.MergeRequests.UpdateMergeRequest(p.Path, number, update, gitlab.WithContext(ctx))
	return err
}

func (p Project) readOnGitea(ctx context.Context, number int64) (Status, error) {
	client, err := p.giteaClient()
	if err != nil {
		return Status{}, err
	}
	owner, repo, _ := strings.Cut(p.Path, "/")
	found, _, err := client.PullRequests.GetPullRequest(ctx, owner, repo, number)
	if err != nil {
		return Status{}, err
	}
	return Status{Open: found.State == gitea.StateOpen, Merged: found.HasMerged, Body: found.Body}, nil
}

func (p Project) setBodyOnGitea(ctx context.Context, number int64, body string) error {
	client, err := p.giteaClient()
	if err != nil {
		return err
	}
	owner, repo, _ := strings.Cut(p.Path, "/")
	_, _, err = client.PullRequests.EditPullRequest(ctx, owner, repo, number, gitea.EditPullRequestOption{Body: &body})
	return err
}
