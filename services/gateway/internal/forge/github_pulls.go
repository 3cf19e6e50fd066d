package forge

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"
)

func gitHubPull(found *github.PullRequest) Pull {
	return Pull{
		Number:      int64(found.GetNumber()),
		Open:        found.GetState() == "open",
		Merged:      found.GetMerged(),
		Draft:       found.GetDraft(),
		URL:         found.GetHTMLURL(),
		Title:       found.GetTitle(),
		Body:        found.GetBody(),
		Author:      gitHubUser(found.GetUser()),
		Head:        found.GetHead().GetRef(),
		Commit:      found.GetHead().GetSHA(),
		Base:        found.GetBase().GetRef(),
		FromFork:    found.GetHead().GetRepo().GetID() != found.GetBase().GetRepo().GetID(),
		MayConflict: found.GetMergeableState() == "dirty",
		Updated:     found.GetUpdatedAt().Time,
		nodeID:      found.GetNodeID(),
	}
}

func (g gitHub) Pull(ctx context.Context, number int64) (Pull, error) {
	found, _, err := g.api.PullRequests.Get(ctx, g.owner, g.repo, int(number))
	return gitHubPull(found), err
}

func (g gitHub) OpenPulls(ctx context.Context) ([]Pull, error) {
	filter := &github.PullRequestListOptions{State: "open", Sort: "created", Direction: "asc", ListOptions: fullPage}
	return collect(g.api.PullRequests.ListIter(ctx, g.owner, g.repo, filter), gitHubPull)
}

func (g gitHub) open(ctx context.Context, pull PullRequest) (string, error) {
	headOwner, _, _ := strings.Cut(cmp.Or(pull.Fork, g.project.Path), "/")
	filter := &github.PullRequestListOptions{State: "all", Head: headOwner + ":" + pull.Head}
	for found, err := range g.api.PullRequests.ListIter(ctx, g.owner, g.repo, filter) {
		if err != nil || found.GetState() == "open" || found.GetHead().GetSHA() == pull.Commit {
			return found.GetHTMLURL(), err
		}
	}
	wanted := github.CreatePullRequest{Title: &pull.Title, Body: &pull.Body, Head: pull.Head, Base: pull.Base}
	if pull.Fork != "" {
		// The repository is needed if one account has both. An app cannot let maintainers push.
		wanted.Head, wanted.HeadRepo, wanted.MaintainerCanModify = filter.Head, &pull.Fork, new(g.project.App == nil)
	}
	if pull.Draft {
		wanted.Draft = &pull.Draft
	}
	created, _, err := g.api.PullRequests.Create(ctx, g.owner, g.repo, wanted)
	return created.GetHTMLURL(), err
}

func (g gitHub) edit(ctx context.Context, number int64, to change) error {
	update := &github.PullRequest{Title: to.title, Body: to.body, State: to.state("open", "closed")}
	_, _, err := g.api.PullRequests.Edit(ctx, g.owner, g.repo, int(number), update)
	return err
}

func (g gitHub) markReady(ctx context.Context, pull Pull) error {
	const mutation = `mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }`
	return g.graphQL(ctx, mutation, map[string]any{"id": pull.nodeID}, nil)
}

const reviewThreadsQuery = `query($owner: String!, $repo: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $repo) { pullRequest(number: $number) {
    reviewThreads(first: 50, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { isResolved path line originalLine comments(first: 100) { nodes { author { __typename login } body createdAt state } } }
    }
  } }
}`

type reviewThread struct {
	IsResolved         bool
	Path               string
	Line, OriginalLine int64
	Comments           struct {
		Nodes []struct {
			Author      graphQLActor
			Body, State string
			CreatedAt   time.Time
		}
	}
}

type graphQLActor struct {
	Type  string `json:"__typename"`
	Login string
}

// user adds the suffix that GraphQL leaves out, or an app would pass for the person of the same name.
func (a graphQLActor) user() User {
	if a.Type == "Bot" {
		return User{Name: a.Login + botSuffix}
	}
	return User{Name: a.Login}
}

func (g gitHub) LineComments(ctx context.Context, number int64) (open []LineComment, err error) {
	variables := map[string]any{"owner": g.owner, "repo": g.repo, "number": number}
	for {
		var result struct {
			Repository struct {
				PullRequest struct {
					ReviewThreads struct {
						PageInfo struct {
							HasNextPage bool
							EndCursor   string
						}
						Nodes []reviewThread
					}
				}
			}
		}
		if err := g.graphQL(ctx, reviewThreadsQuery, variables, &result); err != nil {
			return nil, err
		}
		page := result.Repository.PullRequest.ReviewThreads
		for _, thread := range page.Nodes {
			open = append(open, thread.openComments()...)
		}
		if !page.PageInfo.HasNextPage {
			return open, nil
		}
		variables["after"] = page.PageInfo.EndCursor
	}
}

func (t reviewThread) openComments() (open []LineComment) {
	for _, comment := range t.Comments.Nodes {
		if t.IsResolved || comment.State == "PENDING" {
			continue
		}
		line := cmp.Or(t.Line, t.OriginalLine)
		open = append(open, LineComment{Author: comment.Author.user(), Path: t.Path, Line: line, Body: comment.Body, Created: comment.CreatedAt})
	}
	return open
}
