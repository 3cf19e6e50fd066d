package forge

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/google/go-github/v93/github"
)

// A gitHub is a repository on github.com, under ghe.com or on an own server.
type gitHub struct {
	project     Project
	api         *github.Client
	owner, repo string
}

var fullPage = github.ListOptions{PerPage: pageSize}

// isGitHubCloud reports whether GitHub itself runs a host.
func isGitHubCloud(host string) bool {
	return host == "github.com" || strings.HasSuffix(host, ".ghe.com")
}

func (p Project) gitHubAPI() *url.URL {
	if isGitHubCloud(p.URL.Host) {
		return &url.URL{Scheme: p.URL.Scheme, Host: "api." + p.URL.Host, Path: "/"}
	}
	return p.URL.JoinPath("api/v3/")
}

func gitHubClient(p Project, client *http.Client) (*github.Client, error) {
	api := p.gitHubAPI().String()
	return github.NewClient(github.WithHTTPClient(client), github.WithURLs(&api, &api), github.WithDisableRateLimitCheck())
}

func newGitHub(p Project) (Client, error) {
	api, err := gitHubClient(p, p.httpClient(p.gitHubAPI(), "Authorization", "Bearer "))
	return gitHub{project: p, api: api, owner: p.owner(), repo: p.name()}, err
}

// collect converts each item of a list that comes in pages.
func collect[Item, Converted any](items iter.Seq2[Item, error], convert func(Item) Converted) (all []Converted, err error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, convert(item))
	}
	return all, nil
}

// graphQL is for what the REST API has no call for. It decodes the answer's data into result.
func (g gitHub) graphQL(ctx context.Context, query string, variables map[string]any, result any) error {
	address := strings.TrimSuffix(g.api.BaseURL(), "v3/") + "graphql" // an own server's REST API is at /api/v3/
	request, err := g.api.NewRequest(ctx, http.MethodPost, address, map[string]any{"query": query, "variables": variables})
	if err != nil {
		return err
	}
	answer := struct {
		Data   any
		Errors []struct{ Type, Message string }
	}{Data: result}
	_, err = g.api.Do(request, &answer)
	switch {
	case err != nil || len(answer.Errors) == 0:
		return err
	case answer.Errors[0].Type == "NOT_FOUND": // errors come with the status 200
		return &StatusError{Code: http.StatusNotFound, Body: answer.Errors[0].Message}
	}
	return errors.New(answer.Errors[0].Message)
}

func gitHubUser(user *github.User) User { return User{ID: user.GetID(), Name: user.GetLogin()} }

func (g gitHub) Repository(ctx context.Context) (Repository, error) {
	found, response, err := g.api.Repositories.Get(ctx, g.owner, g.repo)
	if err != nil {
		return Repository{}, err
	}
	return Repository{
		DefaultBranch: found.GetDefaultBranch(),
		Parent:        found.GetParent().GetFullName(),
		Now:           clock(response.Header),
		private:       found.GetPrivate(),
		scopes:        strings.Fields(strings.ReplaceAll(response.Header.Get("X-OAuth-Scopes"), ",", " ")),
	}, nil
}

// botSuffix ends the name of every app's account, and of no person's.
const botSuffix = "[bot]"

func (g gitHub) Self(ctx context.Context) (User, error) {
	installed, err := g.project.installation(ctx)
	if err != nil {
		return User{}, err
	}
	if installed == nil {
		user, _, err := g.api.Users.Get(ctx, "")
		return gitHubUser(user), err
	}
	client, err := g.project.App.client(g.project)
	if err != nil {
		return User{}, err
	}
	app, _, err := client.Apps.Get(ctx, "")
	return User{Name: app.GetSlug() + botSuffix}, err
}

func (g gitHub) IsWriter(ctx context.Context, user User) (bool, error) {
	if user.Name == "" || strings.HasSuffix(user.Name, botSuffix) {
		return false, nil
	}
	found, _, err := g.api.Repositories.GetPermissionLevel(ctx, g.owner, g.repo, user.Name)
	if IsGone(err) {
		return false, nil
	}
	// The roles maintain and triage read here as write and read.
	mayPush := found.GetPermission() == "write" || found.GetPermission() == "admin"
	return mayPush && found.GetUser().GetType() != "Bot", err
}

// Lacks can say nothing of a fine-grained token, or of a workflow's. No call tells their rights.
func (g gitHub) Lacks(ctx context.Context, repository Repository, use Use) ([]string, error) {
	installed, err := g.project.installation(ctx)
	if err != nil {
		return nil, err
	}
	if installed != nil {
		return appLacks(installed.GetPermissions(), use), nil
	}
	scopes := repository.scopes
	if len(scopes) == 0 || slices.Contains(scopes, "repo") || !repository.private && slices.Contains(scopes, "public_repo") {
		return nil, nil
	}
	return []string{"the scope repo"}, nil
}

func appLacks(granted *github.InstallationPermissions, use Use) (lacking []string) {
	need := func(name, level, given string) {
		if given != level && given != "write" {
			lacking = append(lacking, name+": "+level)
		}
	}
	need("Pull requests", "write", granted.GetPullRequests())
	if use == Following {
		need("Issues", "write", granted.GetIssues())
		need("Commit statuses", "write", granted.GetStatuses())
		need("Checks", "read", granted.GetChecks())
		need("Actions", "read", granted.GetActions())
	}
	return lacking
}
