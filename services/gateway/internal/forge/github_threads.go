package forge

import (
	"context"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-github/v93/github"
)

// The REST API tells only when anything of an issue has changed, a label too.
const issueQuery = `query($owner: String!, $repo: String!, $number: Int!) {
  repository(owner: $owner, name: $repo) { issue(number: $number) {
    title body lastEditedAt author { __typename login }
    timelineItems(last: 1, itemTypes: [RENAMED_TITLE_EVENT]) { nodes { ... on RenamedTitleEvent { createdAt } } }
  } }
}`

func (g gitHub) Issue(ctx context.Context, number int64) (Issue, error) {
	var result struct {
		Repository struct {
			Issue struct {
				Title, Body   string
				LastEditedAt  time.Time
				Author        graphQLActor
				TimelineItems struct {
					Nodes []struct{ CreatedAt time.Time }
				}
			}
		}
	}
	err := g.graphQL(ctx, issueQuery, map[string]any{"owner": g.owner, "repo": g.repo, "number": number}, &result)
	found := result.Repository.Issue
	issue := Issue{Title: found.Title, Body: found.Body, Author: found.Author.user(), Changed: found.LastEditedAt}
	for _, renamed := range found.TimelineItems.Nodes {
		if renamed.CreatedAt.After(issue.Changed) {
			issue.Changed = renamed.CreatedAt
		}
	}
	return issue, err
}

// gitHubComment takes the thread from the addresses, as no field has it.
func gitHubComment(found *github.IssueComment) Comment {
	number, _ := strconv.ParseInt(path.Base(found.GetIssueURL()), 10, 64)
	page, _, _ := strings.Cut(found.GetHTMLURL(), "#")
	return Comment{
		ID:      found.GetID(),
		Thread:  Thread{Number: number, IsPull: path.Base(path.Dir(page)) == "pull"},
		Author:  gitHubUser(found.GetUser()),
		Body:    found.GetBody(),
		URL:     found.GetHTMLURL(),
		Created: found.GetCreatedAt().Time,
		Updated: found.GetUpdatedAt().Time,
	}
}

func (g gitHub) Comments(ctx context.Context, since time.Time) ([]Comment, error) {
	const everyThread = 0
	filter := &github.IssueListCommentsOptions{Since: new(since.UTC()), Sort: new("created"), Direction: new("asc"), ListOptions: fullPage}
	return collect(g.api.Issues.ListCommentsIter(ctx, g.owner, g.repo, everyThread, filter), gitHubComment)
}

func (g gitHub) ThreadComments(ctx context.Context, thread Thread) ([]Comment, error) {
	filter := &github.IssueListCommentsOptions{ListOptions: fullPage}
	return collect(g.api.Issues.ListCommentsIter(ctx, g.owner, g.repo, int(thread.Number), filter), gitHubComment)
}

func (gitHub) WasEdited(_ context.Context, comment Comment) (bool, error) {
	return comment.isTouched(), nil
}

func (g gitHub) Post(ctx context.Context, thread Thread, body string) (Comment, error) {
	created, _, err := g.api.Issues.CreateComment(ctx, g.owner, g.repo, int(thread.Number), github.IssueCommentRequest{Body: body})
	return gitHubComment(created), err
}

func (g gitHub) Edit(ctx context.Context, _ Thread, id int64, body string) (Comment, error) {
	edited, _, err := g.api.Issues.UpdateComment(ctx, g.owner, g.repo, id, github.IssueCommentRequest{Body: body})
	return gitHubComment(edited), err
}
