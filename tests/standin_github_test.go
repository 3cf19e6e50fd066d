package tests

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const gitHubRepo = " /api/v3/repos/team/{repo}"

// asGitHub returns the flags of an app.
func (s *standIn) asGitHub() []string {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(s, err)
	s.serveGitHubApp(&key.PublicKey)
	s.handle("GET"+gitHubRepo, func(*http.Request, object) any { return object{"full_name": "team/shop", "default_branch": "main"} })
	s.handle("GET"+gitHubRepo+"/collaborators/{user}/permission", func(r *http.Request, _ object) any {
		name := r.PathValue("user")
		return object{"permission": map[string]string{"ann": "write", "eve": "read"}[name], "user": gitHubUser(name)}
	})
	s.serveGitHubComments()
	s.serveGitHubPulls()
	s.serveGitHubChecks()
	file := s.file(string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	return []string{"--github-app", s.url + "=12345:" + file}
}

func (s *standIn) serveGitHubApp(key *rsa.PublicKey) {
	var issued sync.Map
	s.isToken = func(secret string) bool {
		_, known := issued.Load(secret)
		return known
	}
	asApp := func(pattern string, status int, answer func() object) {
		s.api.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			parts := strings.Split(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), ".")
			signed := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
			signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
			assert.NoError(s, rsa.VerifyPKCS1v15(key, crypto.SHA256, signed[:], signature))
			var claims struct {
				Iss      string
				Iat, Exp int64
			}
			payload, _ := base64.RawURLEncoding.DecodeString(parts[1])
			assert.NoError(s, json.Unmarshal(payload, &claims))
			assert.True(s, claims.Iss == "12345" && claims.Iat <= time.Now().Unix() && claims.Exp-claims.Iat <= 600, claims)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, asJSON(answer()))
		})
	}
	asApp("GET /api/v3/app", http.StatusOK, func() object { return object{"slug": "greenlight"} })
	asApp("GET"+gitHubRepo+"/installation", http.StatusOK, func() object { return object{"id": 7} })
	asApp("POST /api/v3/app/installations/7/access_tokens", http.StatusCreated, func() object {
		token := "ghs_" + rand.Text()
		issued.Store(token, true)
		rights := object{"contents": "write", "pull_requests": "write", "issues": "write", "statuses": "write", "checks": "read"}
		return object{"token": token, "expires_at": time.Now().Add(time.Hour), "permissions": rights}
	})
}

func gitHubUser(name string) object {
	if name == "helper" || name == "greenlight" {
		return object{"id": accounts[name], "login": name + "[bot]", "type": "Bot"}
	}
	return object{"id": accounts[name], "login": name, "type": "User"}
}

// On GitHub the issue is number 1, and the pull request number 2.
func (s *standIn) serveGitHubComments() {
	convert := func(n note) object {
		page, number := "issues/1", 1
		if n.onPull {
			page, number = "pull/2", 2
		}
		return object{
			"id": n.ID, "body": n.Body, "user": gitHubUser(n.author), "created_at": n.created, "updated_at": n.updated,
			"html_url":  fmt.Sprintf("%s/team/shop/%s#issuecomment-%d", s.url, page, n.ID),
			"issue_url": fmt.Sprintf("%s/api/v3/repos/team/shop/issues/%d", s.url, number),
		}
	}
	list := func(r *http.Request, _ object) any {
		since, _ := time.Parse(time.RFC3339, r.URL.Query().Get("since"))
		listed := []object{}
		for _, n := range s.notes {
			if !n.created.Before(since) && (r.PathValue("number") == "" || n.onPull == (r.PathValue("number") == "2")) {
				listed = append(listed, convert(n))
			}
		}
		return listed
	}
	s.handle("GET"+gitHubRepo+"/issues/comments", list)
	s.handle("GET"+gitHubRepo+"/issues/{number}/comments", list)
	s.handle("POST"+gitHubRepo+"/issues/{number}/comments", func(r *http.Request, sent object) any {
		return convert(s.add(r.PathValue("number") == "2", "greenlight", sent["body"]))
	})
	s.handle("PATCH"+gitHubRepo+"/issues/comments/{id}", func(r *http.Request, sent object) any {
		return convert(s.edit(r.PathValue("id"), sent["body"]))
	})
	s.handle("POST /api/graphql", func(_ *http.Request, sent object) any {
		actor := func(kind, login string) object { return object{"__typename": kind, "login": login} }
		if !strings.Contains(sent["query"].(string), "reviewThreads") {
			issue := object{"title": "It is rude", "body": "It says bye.", "lastEditedAt": s.edited, "author": actor("User", "eve")}
			return object{"data": object{"repository": object{"issue": issue}}}
		}
		thread := func(resolved bool, author object, body string) object {
			said := object{"author": author, "body": body, "createdAt": "2020-01-01T00:00:00Z", "state": "SUBMITTED"}
			return object{"isResolved": resolved, "path": "greeting", "line": nil, "originalLine": 1, "comments": object{"nodes": []object{said}}}
		}
		page := object{
			"pageInfo": object{"hasNextPage": true, "endCursor": "more"},
			"nodes":    []object{thread(true, actor("User", "ann"), "RESOLVED"), thread(false, actor("Bot", "ann"), "OUTSIDER")},
		}
		if sent["variables"].(object)["after"] == "more" {
			page = object{"nodes": []object{thread(false, actor("User", "ann"), "Say all"), thread(false, actor("User", "eve"), "OUTSIDER")}}
		}
		return object{"data": object{"repository": object{"pullRequest": object{"reviewThreads": page}}}}
	})
}

func (s *standIn) serveGitHubPulls() {
	pull := func() object {
		return object{
			"number": 2, "state": "open", "html_url": s.url + "/team/shop/pull/2", "body": s.pull["body"], "user": gitHubUser("greenlight"),
			"head": object{"ref": s.branch(), "sha": s.tip(), "repo": object{"id": 1}},
			"base": object{"ref": "main", "repo": object{"id": 1}},
		}
	}
	s.handle("GET"+gitHubRepo+"/pulls", func(*http.Request, object) any {
		if s.pull == nil {
			return []object{}
		}
		return []object{pull()}
	})
	s.handle("GET"+gitHubRepo+"/pulls/2", func(*http.Request, object) any { return pull() })
	set := func(_ *http.Request, sent object) any {
		s.pull = sent
		return pull()
	}
	s.handle("POST"+gitHubRepo+"/pulls", set)
	s.handle("PATCH"+gitHubRepo+"/pulls/2", set)
}

func (s *standIn) serveGitHubChecks() {
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(s, r.Header.Get("Authorization"))
		_, _ = io.WriteString(w, failedLog)
	}))
	s.Cleanup(storage.Close)
	s.api.Handle("GET"+gitHubRepo+"/actions/jobs/9/logs", http.RedirectHandler(storage.URL, http.StatusFound))
	s.handle("GET"+gitHubRepo+"/git/ref/heads/main", func(*http.Request, object) any {
		return object{"object": object{"sha": s.repo.Git("rev-parse", "main")}}
	})
	s.handle("GET"+gitHubRepo+"/commits/{sha}/status", func(*http.Request, object) any { return object{"statuses": []object{}} })
	s.handle("GET"+gitHubRepo+"/commits/{sha}/check-runs", func(r *http.Request, _ object) any {
		run := object{"id": 9, "name": "unit", "status": "completed", "conclusion": "success", "app": object{"slug": "github-actions"}}
		if r.PathValue("sha") == s.failed {
			run["conclusion"] = "failure"
		}
		return object{"total_count": 1, "check_runs": []object{run}}
	})
	s.handle("POST"+gitHubRepo+"/statuses/{sha}", func(r *http.Request, sent object) any {
		s.statuses = append(s.statuses, fmt.Sprint(r.PathValue("sha"), " ", sent["state"]))
		return sent
	})
}

func TestTheWholeLoopOnAStandInForGitHub(t *testing.T) {
	s := newStandIn(newWorld(t, greeting, greet()))
	flags := s.asGitHub()
	s.cli(append(flags, "doctor", "--forge-repo", s.url+"/team/shop.git")...).exits(2).says("it lacks Actions: read")
	s.wholeLoop(flags...)
}

func TestFiftyIdleRepositoriesUseNoneOfGitHubsAllowance(t *testing.T) {
	const repositories = 50
	s := newStandIn(newWorld(t, greeting, script{}))
	flags := append(s.asGitHub(), "--forge-poll", "500ms", "--forge-rounds", "1", "--forge-verify", "writers")
	for n := range repositories {
		flags = append(flags, "--forge-repo", fmt.Sprint(s.url, "/team/shop", n))
	}
	s.serve(flags...)
	var counted, free int
	require.True(t, s.until(func() bool {
		s.locked(func() { counted, free = s.counted, s.free })
		return free > 10*repositories
	}))
	// Each asks once for itself, the app, its comments and its pull requests. Its token takes two.
	require.LessOrEqual(t, counted, 6*repositories)
}
