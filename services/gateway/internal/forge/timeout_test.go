package forge_test

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

func TestAForgeThatNeverAnswersIsGivenUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	for _, kind := range []string{forge.GitHub, forge.GitLab, forge.Gitea} {
		hosts := forge.Hosts{}
		host, err := hosts.At(server.URL)
		require.NoError(t, err)
		host.Kind, host.Token = kind, "token"
		project, err := hosts.Find(server.URL + "/team/shop.git")
		require.NoError(t, err)
		project.Timeout = 50 * time.Millisecond
		_, err = project.Open(t.Context(), forge.PullRequest{Head: "work", Base: "main"})
		require.Regexp(t, "Timeout|deadline exceeded", err, kind)
	}
}
