package forge

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	sdk "gitea.dev/sdk"
)

// A gitea is a repository on a Gitea or a Forgejo.
type gitea struct {
	api         *sdk.Client
	owner, repo string
}

func newGitea(p Project) (Client, error) {
	client := sdk.SetHTTPClient(p.httpClient(p.URL, "Authorization", "token "))
	api, err := sdk.NewClient(p.URL.String(), client, sdk.SetGiteaVersion(""))
	return gitea{api: api, owner: p.owner(), repo: p.name()}, err
}

// allPages goes by the count, as not every list has links, and the server chooses the size of a page.
func allPages[Item any](list func(sdk.ListOptions) ([]Item, *sdk.Response, error)) (all []Item, err error) {
	for page := 1; ; page++ {
		items, response, err := list(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		total, err := strconv.Atoi(response.Header.Get("X-Total-Count"))
		if len(items) == 0 || err == nil && len(all) >= total {
			return all, nil
		}
	}
}

// giteaUser is nobody for a deleted account and for Actions, whose ids are negative.
func giteaUser(user *sdk.User) User {
	if user == nil || user.ID <= 0 {
		return User{}
	}
	return User{ID: user.ID, Name: user.UserName}
}

func (g gitea) Repository(ctx context.Context) (Repository, error) {
	found, response, err := g.api.Repositories.GetRepo(ctx, g.owner, g.repo)
	if err != nil {
		return Repository{}, err
	}
	repository := Repository{
		DefaultBranch: found.DefaultBranch,
		ReadOnly:      found.Permissions != nil && !found.Permissions.Push,
		Now:           clock(response.Header),
	}
	if found.Parent != nil {
		repository.Parent = found.Parent.FullName
	}
	return repository, nil
}

func (g gitea) Self(ctx context.Context) (User, error) {
	user, _, err := g.api.Users.GetMyUserInfo(ctx)
	return giteaUser(user), err
}

func (g gitea) IsWriter(ctx context.Context, user User) (bool, error) {
	if user.Name == "" {
		return false, nil
	}
	found, _, err := g.api.Repositories.CollaboratorPermission(ctx, g.owner, g.repo, user.Name)
	switch {
	case IsGone(err):
		return false, nil
	case hasStatus(err, http.StatusForbidden): // only a repository's admin may ask
		writers, err := g.writers(ctx)
		return slices.Contains(writers, user), err
	case err != nil || found == nil:
		return false, err
	}
	return slices.Contains([]sdk.AccessMode{sdk.AccessModeWrite, sdk.AccessModeAdmin, sdk.AccessModeOwner}, found.Permission), nil
}

var errNoAdmin = errors.New("the token's account must be an admin of an organization's repository, or Gitea does not tell who may write")

// writers are those who can be assigned, if a person owns the repository. That list then holds
// the owner. In an organization it does not, and holds some who may only read.
func (g gitea) writers(ctx context.Context) (writers []User, err error) {
	assignees, _, err := g.api.Repositories.GetAssignees(ctx, g.owner, g.repo)
	if err != nil {
		return nil, err
	}
	for _, assignee := range assignees {
		writers = append(writers, giteaUser(assignee))
	}
	if !slices.ContainsFunc(writers, func(user User) bool { return strings.EqualFold(user.Name, g.owner) }) {
		return nil, errNoAdmin
	}
	return writers, nil
}

// Lacks edits what does not exist. Gitea holds a call to the token's scopes before it looks for that.
func (g gitea) Lacks(ctx context.Context, _ Repository, use Use) (lacking []string, err error) {
	const none = 0
	_, _, err = g.api.PullRequests.EditPullRequest(ctx, g.owner, g.repo, none, sdk.EditPullRequestOption{})
	if lacksScope(err) {
		lacking = append(lacking, "the scope write:repository")
	}
	if use != Following {
		return lacking, nil
	}
	_, err = g.Edit(ctx, Thread{}, none, "none")
	if lacksScope(err) {
		lacking = append(lacking, "the scope write:issue")
	}
	_, err = g.IsWriter(ctx, User{Name: g.owner})
	if errors.Is(err, errNoAdmin) {
		return append(lacking, "the role admin on the repository, by which it learns who may write"), nil
	}
	return lacking, err
}

func lacksScope(err error) bool {
	return hasStatus(err, http.StatusForbidden) && strings.Contains(err.Error(), "scope")
}
