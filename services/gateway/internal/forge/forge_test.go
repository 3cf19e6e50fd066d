package forge_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

func TestFind(t *testing.T) {
	t.Setenv("GH_TOKEN", "token")
	t.Setenv("GITLAB_TOKEN", "")
	hosts := forge.Public()
	own, err := hosts.At("Git.example.com/lab/")
	require.NoError(t, err)
	own.Kind, own.Token = forge.GitLab, "token"
	for address, want := range map[string]string{
		"https://github.com/a/b":                   "github a/b",
		"git@github.com:a/b.git":                   "github a/b",
		"ssh://git@git.example.com:2222/a/b/c.git": "gitlab a/b/c",
		"https://git.example.com/lab/a/b.git/":     "gitlab a/b",
	} {
		project, err := hosts.Find(address)
		require.NoError(t, err, address)
		assert.Equal(t, want, project.Kind+" "+project.Path)
	}
	for address, want := range map[string]string{
		"https://gitlab.com/a/b":             "--git-token gitlab.com=FILE",
		"http://github.com/a/b":              "--forge http://github.com=",
		"https://github.com.example.com/a/b": "--forge",
	} {
		_, err := hosts.Find(address)
		assert.ErrorContains(t, err, want)
	}
}

// These are the calls of each forge's REST reference, with the fields that it requires.
func TestOpeningTwiceMakesOnePullRequest(t *testing.T) {
	for kind, api := range map[string]struct{ path, query, auth, sent, stored string }{
		forge.GitHub: {
			"/api/v3/repos/team/shop/pulls", "head=team%3Agreenlight%2Fa&state=all", "Bearer token",
			`{"title": "T", "body": "B", "head": "greenlight/a", "base": "main"}`,
			`{"state": "closed", "head": {"sha": "abc"}, "html_url": "the URL"}`,
		},
		forge.GitLab: {
			"/api/v4/projects/team%2Fshop/merge_requests", "source_branch=greenlight%2Fa", "token",
			`{"title": "T", "description": "B", "source_branch": "greenlight/a", "target_branch": "main"}`,
			`{"id": 1, "state": "opened", "web_url": "the URL"}`,
		},
	} {
		var stored []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, api.path+api.auth, r.URL.EscapedPath()+r.Header.Get("Authorization")+r.Header.Get("Private-Token"))
			if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPost {
				assert.JSONEq(t, api.sent, string(body))
				stored = append(stored, api.stored)
				w.WriteHeader(http.StatusCreated)
				_, _ = io.WriteString(w, api.stored)
				return
			}
			assert.Equal(t, api.query, r.URL.RawQuery)
			_, _ = io.WriteString(w, "["+strings.Join(stored, ",")+"]")
		}))
		defer server.Close()
		host, err := forge.Hosts{}.At(server.URL)
		require.NoError(t, err)
		host.Kind, host.Token = kind, "token"
		for range 2 {
			address, err := forge.Project{Host: host, Path: "team/shop"}.Open(t.Context(), forge.PullRequest{
				Head:   "greenlight/a",
				Commit: "abc",
				Base:   "main",
				Title:  "T",
				Body:   "B",
			})
			require.NoError(t, err, kind)
			require.Equal(t, "the URL", address)
		}
		require.Len(t, stored, 1, kind)
	}
}

func openOnGitLab(t *testing.T, answer http.HandlerFunc) (string, error) {
	server := httptest.NewServer(answer)
	defer server.Close()
	host, err := forge.Hosts{}.At(server.URL)
	require.NoError(t, err)
	host.Kind, host.Token = forge.GitLab, "token"
	return forge.Project{Host: host, Path: "team/shop"}.Open(t.Context(), forge.PullRequest{Head: "a", Base: "main"})
}

func TestGitLabIsGivenTimeToSeeABranch(t *testing.T) {
	var seen atomic.Bool
	address, err := openOnGitLab(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Method == http.MethodGet:
			_, _ = io.WriteString(w, "[]")
		case seen.Swap(true):
			_, _ = io.WriteString(w, `{"id": 1, "web_url": "the URL"}`)
		default:
			http.Error(w, `{"message": {"source_branch": ["does not exist"]}}`, http.StatusBadRequest)
		}
	})
	require.NoError(t, err)
	require.Equal(t, "the URL", address)
}

func TestGitLabsTokenFollowsNoRedirect(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter,
		r *http.Request) {
		assert.Empty(t, r.Header.Get("Private-Token"))
	}))
	defer elsewhere.Close()
	_, err := openOnGitLab(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, elsewhere.URL, http.StatusFound) })
	require.ErrorContains(t, err, "302")
}
