package forge

import (
	"context"
	"net/http"
	"slices"

	gitlab "gitlab.com/gitlab-org/api/client-go/v2"
	"golang.org/x/time/rate"
)

// A gitLab is a project on gitlab.com or on an own server.
type gitLab struct {
	project Project
	api     *gitlab.Client
	path    string
	// reads spares Comments the threads that have not changed.
	reads map[Thread]threadRead
}

var gitLabPage = gitlab.ListOptions{PerPage: pageSize}

func newGitLab(p Project) (Client, error) {
	api, err := gitlab.NewClient("",
		gitlab.WithBaseURL(p.URL.String()),
		gitlab.WithHTTPClient(p.httpClient(p.URL, "Private-Token", "")),
		gitlab.WithoutRetries(),
		gitlab.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)),
	)
	return gitLab{project: p, api: api, path: p.Path, reads: map[Thread]threadRead{}}, err
}

func (g gitLab) Repository(ctx context.Context) (Repository, error) {
	found, response, err := g.api.Projects.GetProject(g.path, nil, gitlab.WithContext(ctx))
	if err != nil {
		return Repository{}, err
	}
	repository := Repository{DefaultBranch: found.DefaultBranch, Now: clock(response.Header)}
	if found.ForkedFromProject != nil {
		repository.Parent = found.ForkedFromProject.PathWithNamespace
	}
	return repository, nil
}

func (g gitLab) Self(ctx context.Context) (User, error) {
	user, _, err := g.api.Users.CurrentUser(gitlab.WithContext(ctx))
	if err != nil {
		return User{}, err
	}
	return User{ID: user.ID, Name: user.Username}, nil
}

func (g gitLab) IsWriter(ctx context.Context, user User) (bool, error) {
	member, _, err := g.api.ProjectMembers.GetInheritedProjectMember(g.path, user.ID, gitlab.WithContext(ctx))
	if IsGone(err) {
		return false, nil
	}
	if err != nil || member.AccessLevel < gitlab.DeveloperPermissions || member.State != "active" {
		return false, err
	}
	account, _, err := g.api.Users.GetUser(user.ID, nil, gitlab.WithContext(ctx))
	return err == nil && !account.Bot, err
}

// Lacks can say nothing of an OAuth token, which that call does not know.
func (g gitLab) Lacks(ctx context.Context, _ Repository, _ Use) ([]string, error) {
	token, _, err := g.api.PersonalAccessTokens.GetSinglePersonalAccessToken(gitlab.WithContext(ctx))
	switch {
	case IsGone(err) || hasStatus(err, http.StatusBadRequest):
		return nil, nil
	case err != nil || slices.Contains(token.Scopes, "api"):
		return nil, err
	}
	return []string{"the scope api"}, nil
}
