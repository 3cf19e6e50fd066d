package forge

import (
	"context"
	"net/http"
	"strings"
	"time"

	gitea "gitea.dev/sdk"
	"github.com/cenkalti/backoff/v5"
	"github.com/google/go-github/v93/github"
	gitlab "gitlab.com/gitlab-org/api/client-go/v2"
)

const maxRedirects = 10

// A PullRequest asks to merge the branch Head, which is at Commit, into Base.
type PullRequest struct {
	Head, Commit, Base string
	Title, Body        string
	// Draft asks for a draft. A forge may open an ordinary one all the same, which Read shows.
	Draft bool
}

// Open returns the address of the pull request. It first looks for one of that branch, so
// trying again opens no second: one that is open, or one of this very commit that has been closed since.
func (p Project) Open(ctx context.Context, pull PullRequest) (string, error) {
	if pull.Draft {
		pull.Title = draftPrefixes[p.Kind] + pull.Title
	}
	switch p.Kind {
	case GitHub:
		return p.openOnGitHub(ctx, pull)
	case GitLab:
		return p.openOnGitLab(ctx, pull)
	}
	return p.openOnGitea(ctx, pull)
}

func (p Project) gitHubClient() (*github.Client, error) {
	options := []github.ClientOptionsFunc{github.WithAuthToken(p.token()), github.WithTimeout(p.Timeout)}
	if p.URL.Host != "github.com" {
		options = append(options, github.WithEnterpriseURLs(p.URL.String(), p.URL.String()))
	}
	return github.NewClient(options...)
}

func (p Project) openOnGitHub(ctx context.Context, pull PullRequest) (string, error) {
	client, err := p.gitHubClient()
	if err != nil {
		return "", err
	}
	owner, repo, _ := strings.Cut(p.Path, "/")
	filter := &github.PullRequestListOptions{State: "all", Head: owner + ":" + pull.Head}
	earlier, _, err := client.PullRequests.List(ctx, owner, repo, filter)
	if err != nil {
		return "", err
	}
	for _, found := range earlier {
		if found.GetState() == "open" || found.GetHead().GetSHA() == pull.Commit {
			return found.GetHTMLURL(), nil
		}
	}
	wanted := github.CreatePullRequest{Title: &pull.Title, Body: &pull.Body, Head: pull.Head, Base: pull.Base}
	if pull.Draft {
		wanted.Draft = &pull.Draft
	}
	created, _, err := client.PullRequests.Create(ctx, owner, repo, wanted)
	return created.GetHTMLURL(), err
}

func (p Project) gitLabClient() (*gitlab.Client, error) {
	// Go does not know this forge's header for a secret, and would send it after a redirect.
	staying := &http.Client{Timeout: p.Timeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Host != p.URL.Host || next.URL.Scheme != p.URL.Scheme || len(via) >= maxRedirects {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	return gitlab.NewClient(p.token(), gitlab.WithBaseURL(p.URL.String()), gitlab.WithoutRetries(), gitlab.WithHTTPClient(staying))
}

func (p Project) openOnGitLab(ctx context.Context, pull PullRequest) (string, error) {
	client, err := p.gitLabClient()
	if err != nil {
		return "", err
	}
	filter := &gitlab.ListProjectMergeRequestsOptions{SourceBranch: &pull.Head}
	earlier, _, err := client.MergeRequests.ListProjectMergeRequests(p.Path, filter, gitlab.WithContext(ctx))
	if err != nil {
		return "", err
	}
	for _, found := range earlier {
		// A fork may have a branch of the same name.
		openHere := found.State == "opened" && found.SourceProjectID == found.TargetProjectID
		if openHere || found.SHA == pull.Commit {
			return found.WebURL, nil
		}
	}
	return backoff.Retry(ctx, func() (string, error) {
		created, _, err := client.MergeRequests.CreateMergeRequest(p.Path, &gitlab.CreateMergeRequestOptions{
			Title: &pull.Title, Description: &pull.Body, SourceBranch: &pull.Head, TargetBranch: &pull.Base,
		}, gitlab.WithContext(ctx))
		switch {
		case err == nil:
			return created.WebURL, nil
		case strings.Contains(err.Error(), "source_branch: [does not exist]"): // GitLab can learn of a branch well after its push
			return "", err
		}
		return "", backoff.Permanent(err)
	}, backoff.WithMaxElapsedTime(2*time.Minute))
}

func (p Project) giteaClient() (*gitea.Client, error) {
	timed := gitea.SetHTTPClient(&http.Client{Timeout: p.Timeout})
	return gitea.NewClient(p.URL.String(), timed, gitea.SetToken(p.token()), gitea.SetGiteaVersion(""))
}

func (p Project) openOnGitea(ctx context.Context, pull PullRequest) (string, error) {
	client, err := p.giteaClient()
	if err != nil {
		return "", err
	}
	owner, repo, _ := strings.Cut(p.Path, "/")
	// The list cannot be narrowed to a branch. The newest come first, and Gitea itself refuses a second open one.
	earlier, _, err := client.PullRequests.ListRepoPullRequests(ctx, owner, repo, gitea.ListPullRequestsOptions{
		State:       gitea.StateAll,
		ListOptions: gitea.ListOptions{PageSize: 50},
	})
	if err != nil {
		return "", err
	}
	for _, found := range earlier {
		head := found.Head
		if head == nil {
			continue
		}
		openHere := found.State == gitea.StateOpen && head.Name == pull.Head && head.RepoID == found.Base.RepoID
		if openHere || head.Sha == pull.Commit {
			return found.HTMLURL, nil
		}
	}
	created, _, err := client.PullRequests.CreatePullRequest(ctx, owner, repo, gitea.CreatePullRequestOption{
		Title: pull.Title,
		Body:  pull.Body,
		Head:  pull.Head,
		Base:  pull.Base,
	})
	if err != nil {
		return "", err
	}
	return created.HTMLURL, nil
}
