package forge_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

func TestAPullRequestIsReadAndOnlyItsTextIsSet(t *testing.T) {
	for kind, api := range map[string]struct{ path, method, sent, stored string }{
		forge.GitHub: {
			"/api/v3/repos/team/shop/pulls/7", http.MethodPatch, `{"body": "New"}`, `{"state": "closed", "merged": true, "body": "Old"}`,
		},
		forge.GitLab: {
			"/api/v4/projects/team%2Fshop/merge_requests/7", http.MethodPut,
			`{"description": "New"}`, `{"id": 1, "state": "merged", "description": "Old"}`,
		},
	} {
		var methods []string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, api.path, r.URL.EscapedPath())
			methods = append(methods, r.Method)
			if r.Method != http.MethodGet {
				body, _ := io.ReadAll(r.Body)
				assert.JSONEq(t, api.sent, string(body))
			}
			_, _ = io.WriteString(w, api.stored)
		}))
		defer server.Close()
		host, err := forge.Hosts{}.At(server.URL)
		require.NoError(t, err)
		host.Kind, host.Token = kind, "token"
		project, url := forge.Project{Host: host, Path: "team/shop"}, server.URL+"/team/shop/pull/7"

		found, err := project.Read(t.Context(), url)
		require.NoError(t, err, kind)
		require.Equal(t, forge.Pull{Merged: true, Body: "Old"}, found)
		require.NoError(t, project.SetBody(t.Context(), url, "New"))
		require.Equal(t, []string{http.MethodGet, api.method}, methods)
	}
}
