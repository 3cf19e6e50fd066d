package forge

import (
	"cmp"
	"context"
	"path"
	"strconv"
	"time"

	sdk "gitea.dev/sdk"
)

func (g gitea) Issue(ctx context.Context, number int64) (Issue, error) {
	found, _, err := g.api.Issues.GetIssue(ctx, g.owner, g.repo, number)
	if err != nil {
		return Issue{}, err
	}
	issue := Issue{Title: found.Title, Body: found.Body, Changed: found.Updated.Add(-touchDelay)}
	if found.OriginalAuthor == "" { // what was imported from another forge bears the importer's name
		issue.Author = giteaUser(found.Poster)
	}
	return issue, nil
}

func giteaComment(found *sdk.Comment) Comment {
	number, _ := strconv.ParseInt(path.Base(cmp.Or(found.PRURL, found.IssueURL)), 10, 64)
	comment := Comment{
		ID:      found.ID,
		Thread:  Thread{Number: number, IsPull: found.PRURL != ""},
		Body:    found.Body,
		URL:     found.HTMLURL,
		Created: found.Created,
		Updated: found.Updated,
	}
	if found.OriginalAuthor == "" {
		comment.Author = giteaUser(found.Poster)
	}
	return comment
}

func giteaComments(listed []*sdk.Comment) (comments []Comment) {
	for _, found := range listed {
		comments = append(comments, giteaComment(found))
	}
	return comments
}

func (g gitea) Comments(ctx context.Context, since time.Time) ([]Comment, error) {
	listed, err := allPages(func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		return g.api.Issues.ListRepoIssueComments(ctx, g.owner, g.repo, sdk.ListIssueCommentOptions{Since: since.UTC(), ListOptions: page})
	})
	return giteaComments(listed), err
}

func (g gitea) ThreadComments(ctx context.Context, thread Thread) ([]Comment, error) {
	// Where the thread is gone, the list answers 500.
	if _, _, err := g.api.Issues.GetIssue(ctx, g.owner, g.repo, thread.Number); err != nil {
		return nil, err
	}
	listed, err := allPages(func(page sdk.ListOptions) ([]*sdk.Comment, *sdk.Response, error) {
		return g.api.Issues.ListIssueComments(ctx, g.owner, g.repo, thread.Number, sdk.ListIssueCommentOptions{ListOptions: page})
	})
	return giteaComments(listed), err
}

func (gitea) WasEdited(_ context.Context, comment Comment) (bool, error) {
	return comment.isTouched(), nil
}

func (g gitea) Post(ctx context.Context, thread Thread, body string) (Comment, error) {
	created, _, err := g.api.Issues.CreateIssueComment(ctx, g.owner, g.repo, thread.Number, sdk.CreateIssueCommentOption{Body: body})
	if err != nil {
		return Comment{}, err
	}
	return giteaComment(created), nil
}

func (g gitea) Edit(ctx context.Context, _ Thread, id int64, body string) (Comment, error) {
	edited, _, err := g.api.Issues.EditIssueComment(ctx, g.owner, g.repo, id, sdk.EditIssueCommentOption{Body: body})
	if err != nil {
		return Comment{}, err
	}
	return giteaComment(edited), nil
}
