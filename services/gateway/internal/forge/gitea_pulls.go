package forge

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	sdk "gitea.dev/sdk"
	"github.com/cenkalti/backoff/v5"
)

// errNotReady stands for the null that Gitea answers, as a success, when it cannot describe a pull request yet.
var errNotReady = errors.New("the forge gave an empty answer for the pull request")

func giteaPull(found *sdk.PullRequest) Pull {
	head, base := cmp.Or(found.Head, new(sdk.PRBranchInfo)), cmp.Or(found.Base, new(sdk.PRBranchInfo))
	return Pull{
		Number:      found.Index,
		Open:        found.State == sdk.StateOpen,
		Merged:      found.HasMerged,
		Draft:       found.Draft,
		URL:         found.HTMLURL,
		Title:       found.Title,
		Body:        found.Body,
		Author:      giteaUser(found.Poster),
		Head:        head.Name,
		Commit:      head.Sha,
		Base:        base.Name,
		FromFork:    head.RepoID != base.RepoID || strings.HasPrefix(head.Ref, "refs/"), // anyone can push one with no branch
		MayConflict: !found.Mergeable && !found.Draft,
		Updated:     orZero(found.Updated),
	}
}

func (g gitea) Pull(ctx context.Context, number int64) (Pull, error) {
	found, _, err := g.api.PullRequests.GetPullRequest(ctx, g.owner, g.repo, number)
	if err != nil {
		return Pull{}, err
	}
	if found.Index == 0 {
		return Pull{}, errNotReady
	}
	return giteaPull(found), nil
}

func (g gitea) OpenPulls(ctx context.Context) (pulls []Pull, err error) {
	listed, err := allPages(func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		filter := sdk.ListPullRequestsOptions{State: sdk.StateOpen, Sort: "oldest", ListOptions: page}
		return g.api.PullRequests.ListRepoPullRequests(ctx, g.owner, g.repo, filter)
	})
	for _, found := range listed {
		if found != nil {
			pulls = append(pulls, giteaPull(found))
		}
	}
	return pulls, err
}

// open looks again after an empty answer. Until the list has the pull request, Gitea refuses a second as a conflict.
func (g gitea) open(ctx context.Context, pull PullRequest) (string, error) {
	wasOpened := false
	return backoff.Retry(ctx, func() (string, error) {
		url, err := g.findOrOpen(ctx, pull)
		switch {
		case err == nil && url == "":
			wasOpened = true
			return "", errNotReady
		case err == nil || wasOpened && hasStatus(err, http.StatusConflict):
			return url, err
		}
		return "", backoff.Permanent(err)
	}, backoff.WithMaxElapsedTime(time.Minute))
}

func (g gitea) findOrOpen(ctx context.Context, pull PullRequest) (string, error) {
	// The list cannot be narrowed to a branch. The newest come first, and Gitea itself refuses a second open one.
	filter := sdk.ListPullRequestsOptions{State: sdk.StateAll, ListOptions: sdk.ListOptions{PageSize: pageSize}}
	earlier, _, err := g.api.PullRequests.ListRepoPullRequests(ctx, g.owner, g.repo, filter)
	if err != nil {
		return "", err
	}
	source := cmp.Or(pull.Fork, g.owner+"/"+g.repo)
	for _, found := range earlier {
		if found == nil || found.Head == nil {
			continue
		}
		head := found.Head
		sameBranch := head.Name == pull.Head && head.Repository != nil && strings.EqualFold(head.Repository.FullName, source)
		if sameBranch && found.State == sdk.StateOpen || head.Sha == pull.Commit {
			return found.HTMLURL, nil
		}
	}
	wanted := sdk.CreatePullRequestOption{Title: pull.Title, Body: pull.Body, Head: pull.Head, Base: pull.Base}
	if pull.Fork != "" {
		forkOwner, _, _ := strings.Cut(pull.Fork, "/")
		wanted.Head = forkOwner + ":" + pull.Head
	}
	created, _, err := g.api.PullRequests.CreatePullRequest(ctx, g.owner, g.repo, wanted)
	if err != nil {
		return "", err
	}
	return created.HTMLURL, nil
}

func (g gitea) edit(ctx context.Context, number int64, to change) error {
	update := sdk.EditPullRequestOption{Body: to.body, State: (*sdk.StateType)(to.state("open", "closed"))}
	if to.title != nil {
		update.Title = *to.title
	}
	_, _, err := g.api.PullRequests.EditPullRequest(ctx, g.owner, g.repo, number, update)
	return err
}

func (g gitea) markReady(ctx context.Context, pull Pull) error {
	return g.edit(ctx, pull.Number, undrafted(pull))
}

// LineComments takes all on one line for a conversation. Gitea marks only its first comment as resolved.
func (g gitea) LineComments(ctx context.Context, number int64) (open []LineComment, err error) {
	all, err := g.reviewComments(ctx, number)
	type place struct {
		path             string
		newLine, oldLine uint64
	}
	resolved := map[place]bool{}
	for _, comment := range all {
		if comment.Resolver != nil && comment.Resolver.ID != 0 {
			resolved[place{comment.Path, comment.LineNum, comment.OldLineNum}] = true
		}
	}
	for _, comment := range all {
		if resolved[place{comment.Path, comment.LineNum, comment.OldLineNum}] {
			continue
		}
		line := int64(cmp.Or(comment.LineNum, comment.OldLineNum))
		open = append(open, LineComment{
			Author: giteaUser(comment.Reviewer), Path: comment.Path, Line: line, Body: comment.Body, Created: comment.Created,
		})
	}
	return open, err
}

func (g gitea) reviewComments(ctx context.Context, number int64) (all []*sdk.PullReviewComment, err error) {
	reviews, err := allPages(func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return g.api.PullRequests.ListPullReviews(ctx, g.owner, g.repo, number, sdk.ListPullReviewsOptions{ListOptions: page})
	})
	if err != nil {
		return nil, err
	}
	for _, review := range reviews {
		if review.State == sdk.ReviewStatePending || review.CodeCommentsCount == 0 {
			continue
		}
		comments, _, err := g.api.PullRequests.ListPullReviewComments(ctx, g.owner, g.repo, number, review.ID)
		if err != nil {
			return nil, err
		}
		all = append(all, comments...)
	}
	return all, nil
}
