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
	Open, Merged, Draft bool
	Title, Body         string
	// nodeID is its name in GitHub's GraphQL API.
	nodeID string
}

// A change to a pull request leaves what is nil as it is.
type change struct {
	title, body *string
	open        *bool
}

// state is the forge's word for the state that the change asks for, or nil.
func (c change) state(open, closed string) *string {
	switch {
	case c.open == nil:
		return nil
	case *c.open:
		return &open
	}
	return &closed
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
	return p.edit(ctx, url, change{body: &body})
}

// SetOpen reopens it, or closes it.
func (p Project) SetOpen(ctx context.Context, url string, open bool) error {
	return p.edit(ctx, url, change{open: &open})
}

func (p Project) edit(ctx context.Context, url string, to change) error {
	number, err := numberIn(url)
	if err != nil {
		return err
	}
	switch p.Kind {
	case GitHub:
		return p.editOnGitHub(ctx, number, to)
	case GitLab:
		return p.editOnGitLab(ctx, number, to)
	}
	return p.editOnGitea(ctx, number, to)
}

func (p Project) readOnGitHub(ctx context.Context, number int64) (Status, error) {
	client, err := p.gitHubClient()
	if err != nil {
		return Status{}, err
	}
	owner, repo, _ := strings.Cut(p.Path, "/")
	found, _, err := client.PullRequests.Get(ctx, owner, repo, int(number))
	return Status{
		Open:   found.GetState() == "open",
		Merged: found.GetMerged(),
		Draft:  found.GetDraft(),
		Title:  found.GetTitle(),
		Body:   found.GetBody(),
		nodeID: found.GetNodeID(),
	}, err
}

func (p Project) editOnGitHub(ctx context.Context, number int64, to change) error {
	client, err := p.gitHubClient()
	if err != nil {
		return err
	}
	owner, repo, _ := strings.Cut(p.Path, "/")
	update := &github.PullRequest{Title: to.title, Body: to.body, State: to.state("open", "closed")}
	_, _, err = client.PullRequests.Edit(ctx, owner, repo, int(number), update)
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
	return Status{
		Open:   found.State == "opened",
		Merged: found.State == "merged",
		Draft:  found.Draft,
		Title:  found.Title,
		Body:   found.Description,
	}, nil
}

func (p Project) editOnGitLab(ctx context.Context, number int64, to change) error {
	client, err := p.gitLabClient()
	if err != nil {
		return err
	}
	update := &gitlab.UpdateMergeRequestOptions{Title: to.title, Description: to.body, StateEvent: to.state("reopen", "close")}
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
	return Status{Open: found.State == gitea.StateOpen, Merged: found.HasMerged, Draft: found.Draft, Title: found.Title, Body: found.Body}, nil
}

func (p Project) editOnGitea(ctx context.Context, number int64, to change) error {
	client, err := p.giteaClient()
	if err != nil {
		return err
	}
	owner, repo, _ := strings.Cut(p.Path, "/")
	update := gitea.EditPullRequestOption{Body: to.body, State: (*gitea.StateType)(to.state("open", "closed"))}
	if to.title != nil {
		update.Title = *to.title
	}
	_, _, err = client.PullRequests.EditPullRequest(ctx, owner, repo, number, update)
	return err
}
