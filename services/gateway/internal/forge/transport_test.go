package forge_test

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/greenlight/greenlight/internal/testbed"
	"github.com/greenlight/greenlight/services/gateway/internal/forge"
)

// inMemory is team/shop at a host whose every request goes to a handler, and to no network.
func inMemory(t *testing.T, address, kind string, handler http.HandlerFunc) (forge.Hosts, forge.Project) {
	hosts := forge.Hosts{}
	host, err := hosts.At(address)
	require.NoError(t, err)
	host.Kind, host.Token, host.Transport = cmp.Or(kind, host.Kind), "token", testbed.ServeInMemory(t, handler)
	project, err := hosts.Find(address + "/team/shop.git")
	require.NoError(t, err)
	return hosts, project
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	for name, limit := range map[string]struct {
		status       int
		header, body string
		wait         time.Duration
	}{
		"secondary":    {403, "Retry-After: 7", "", 7 * time.Second},
		"with no time": {403, "", `{"message": "You have exceeded a secondary rate limit"}`, time.Minute},
		"429":          {429, "", "", time.Minute},
		"a date":       {429, "Retry-After: Sat, 01 Jan 2000 00:00:20 GMT", "", 20 * time.Second},
		"GitHub's":     {403, "X-RateLimit-Remaining: 0|X-RateLimit-Reset: 946684830", "", 30 * time.Second},
		"GitLab's":     {429, "RateLimit-Remaining: 0|RateLimit-Reset: 946684840", "", 40 * time.Second},
	} {
		for _, kind := range []string{forge.GitHub, forge.GitLab, forge.Gitea} {
			synctest.Test(t, func(t *testing.T) {
				var bodies []string
				_, project := inMemory(t, "http://forge.test", kind, func(w http.ResponseWriter, r *http.Request) {
					sent, _ := io.ReadAll(r.Body)
					bodies = append(bodies, string(sent))
					if len(bodies) > 1 {
						_, _ = io.WriteString(w, `{"id": 1}`)
						return
					}
					for line := range strings.SplitSeq(limit.header, "|") {
						if key, value, found := strings.Cut(line, ": "); found {
							w.Header().Set(key, value)
						}
					}
					http.Error(w, limit.body, limit.status)
				})
				start := time.Now()
				require.NoError(t, project.SetBody(t.Context(), "pulls/7", "New"), name)
				require.Equal(t, limit.wait, time.Since(start), name)
				require.Equal(t, []string{bodies[0], bodies[0]}, bodies)
			})
		}
	}
}

func TestALongRateLimitStopsEveryCallAndARefusalNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		_, project := inMemory(t, "http://forge.test", forge.GitHub, func(w http.ResponseWriter, _ *http.Request) {
			calls++
			if calls > 1 {
				w.Header().Set("Retry-After", "3000")
			}
			http.Error(w, `{"message": "Resource not accessible"}`, http.StatusForbidden)
		})
		_, err := project.Read(t.Context(), "pull/7")
		require.ErrorContains(t, err, "403 Forbidden: {\"message\": \"Resource not accessible")
		for range 3 {
			_, err = project.Read(t.Context(), "pull/7")
			limit, is := errors.AsType[*forge.LimitError](err)
			require.True(t, is, err)
			require.Equal(t, 3000*time.Second, time.Until(limit.Until))
		}
		require.Equal(t, 2, calls)
	})
}

func TestAFullPageIsAskedForAgain(t *testing.T) {
	count := 100
	_, project := inMemory(t, "http://forge.test", forge.GitHub, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"same"`)
		switch {
		case r.URL.Query().Get("page") == "2":
			_, _ = io.WriteString(w, "[{}]")
		case r.Header.Get("If-None-Match") != "":
			w.WriteHeader(http.StatusNotModified)
		default:
			if count > 100 {
				w.Header().Set("Link", `<http://forge.test/?page=2>; rel="next"`)
			}
			_, _ = io.WriteString(w, "["+strings.Repeat("{},", 99)+"{}]")
		}
	})
	client, err := project.Client()
	require.NoError(t, err)
	for _, count = range []int{100, 101, 101} {
		comments, err := client.Comments(t.Context(), time.Time{})
		require.NoError(t, err)
		require.Len(t, comments, count)
	}
}

func TestAHostUnderGheComIsKnown(t *testing.T) {
	var asked []string
	hosts, project := inMemory(t, "http://acme.ghe.com", "", func(w http.ResponseWriter, r *http.Request) {
		asked = append(asked, r.Host+r.URL.Path)
		_, _ = io.WriteString(w, `{"draft": true}`)
	})
	require.NoError(t, project.MarkReady(t.Context(), "pull/7"))
	require.Equal(t, []string{"api.acme.ghe.com/repos/team/shop/pulls/7", "api.acme.ghe.com/graphql"}, asked)
	overSSH, err := hosts.Find("acme@acme.ghe.com:Team/shop.git")
	require.NoError(t, err)
	require.True(t, overSSH.Is(project))
}

func TestAnAppsTokenIsRenewedBeforeItEnds(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	_, err = forge.NewApp("1", []byte("ghp_token"))
	require.ErrorContains(t, err, "no private key")

	synctest.Test(t, func(t *testing.T) {
		expiries := map[string]time.Time{}
		hosts, project := inMemory(t, "http://forge.test", forge.GitHub, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/installation") && !strings.Contains(r.URL.Path, "team"):
				http.NotFound(w, r)
			case strings.HasSuffix(r.URL.Path, "/access_tokens"):
				token := fmt.Sprint("ghs_", len(expiries))
				expiries[token] = time.Now().Add(time.Hour)
				_, _ = fmt.Fprintf(w, `{"token": %q, "expires_at": %q}`, token, expiries[token].Format(time.RFC3339))
			case strings.Contains(r.URL.Path, "/pulls/"):
				assert.Greater(t, time.Until(expiries[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]), 10*time.Minute)
				fallthrough
			default:
				_, _ = io.WriteString(w, `{"id": 1}`)
			}
		})
		project.App, err = forge.NewApp("1", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
		require.NoError(t, err)
		for range 12 {
			_, err := project.Read(t.Context(), "pull/7")
			require.NoError(t, err)
			time.Sleep(10 * time.Minute)
		}
		require.Len(t, expiries, 3)
		for path, token := range map[string]string{"team/shop": "ghs_2", "other/shop": "token"} {
			env, err := hosts.GitEnv(t.Context(), "http://forge.test/"+path, 0)
			require.NoError(t, err)
			require.Contains(t, strings.Join(env, " "), "password="+token+" ")
		}
		require.EqualError(t, hosts.Explain(errors.New("no: ghs_2")), "no: [the token]")
	})
}

func TestAForksPullRequestOpensUpstream(t *testing.T) {
	for kind, want := range map[string]struct{ path, sent string }{
		forge.GitHub: {
			"/api/v3/repos/team/shop/pulls",
			`{"title": "", "body": "", "head": "ann:work", "head_repo": "ann/shop", "base": "main", "maintainer_can_modify": true}`,
		},
		forge.GitLab: {
			"/api/v4/projects/ann/shop/merge_requests",
			`{"title": "", "description": "", "source_branch": "work", "target_branch": "main", "target_project_id": 1}`,
		},
	} {
		_, project := inMemory(t, "http://forge.test", kind, func(w http.ResponseWriter, r *http.Request) {
			sent, _ := io.ReadAll(r.Body)
			switch {
			case r.Method == http.MethodPost:
				assert.Equal(t, want.path, r.URL.Path)
				assert.JSONEq(t, want.sent, string(sent))
				_, _ = io.WriteString(w, `{"id": 1, "html_url": "the URL", "web_url": "the URL"}`)
			case strings.HasSuffix(r.URL.Path, "/shop"):
				_, _ = fmt.Fprintf(w, `{"id": %d}`, 1+strings.Count(r.URL.Path, "ann"))
			case kind == forge.GitLab: // another fork has a branch of that name
				_, _ = io.WriteString(w, `[{"id": 2, "state": "opened", "sha": "other", "source_project_id": 3, "target_project_id": 1}]`)
			default:
				_, _ = io.WriteString(w, "[]")
			}
		})
		url, err := project.Open(t.Context(), forge.PullRequest{Head: "work", Commit: "abc", Fork: "ann/shop", Base: "main"})
		require.NoError(t, err)
		require.Equal(t, "the URL", url)
	}
}

func TestOnlyAClassicTokensScopesAreKnown(t *testing.T) {
	for scopes, want := range map[string][]string{"gist, repo": nil, "": nil, "public_repo, repo:status": {"the scope repo"}} {
		_, project := inMemory(t, "http://forge.test", forge.GitHub, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-OAuth-Scopes", scopes)
			_, _ = io.WriteString(w, `{"private": true}`)
		})
		client, err := project.Client()
		require.NoError(t, err)
		repository, err := client.Repository(t.Context())
		require.NoError(t, err)
		lacking, err := client.Lacks(t.Context(), repository, forge.OpeningPulls)
		require.NoError(t, err)
		require.Equal(t, want, lacking, scopes)
	}
}

func TestAnEmptyAnswerFromGiteaIsNoPullRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := []string{"[]", "null", "[null]", "409", `[{"html_url": "the URL", "head": {"sha": "abc"}}]`, "null"}
		_, project := inMemory(t, "http://forge.test", forge.Gitea, func(w http.ResponseWriter, _ *http.Request) {
			if answers[0] == "409" {
				w.WriteHeader(http.StatusConflict)
			}
			_, _ = io.WriteString(w, answers[0])
			answers = answers[1:]
		})
		url, err := project.Open(t.Context(), forge.PullRequest{Head: "work", Commit: "abc", Base: "main"})
		require.NoError(t, err)
		require.Equal(t, "the URL", url)
		_, err = project.Read(t.Context(), "pulls/1")
		require.ErrorContains(t, err, "empty answer")
	})
}
