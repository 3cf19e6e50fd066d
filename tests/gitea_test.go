package tests

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/stretchr/testify/require"
)

// A forge is a real Gitea with the repository team/shop, as one of its users sees it.
type forge struct {
	*world
	*traffic
	url, token string
}

const giteaPassword = "the-password-1"

// startGitea takes more lines of configuration. The user is team, who owns the repository.
func startGitea(w *world, config ...string) forge {
	gitea, err := exec.LookPath("gitea")
	if err != nil {
		w.Skip("needs gitea")
	}
	socket := filepath.Join(w.home, "gitea.sock")
	f := forge{world: w, traffic: newTraffic()}
	front := httptest.NewServer(f.through(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "http", Host: "gitea"}) },
		Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}},
	}))
	w.Cleanup(front.Close)
	f.url = front.URL
	const settings = `WORK_PATH = %s
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
PROTOCOL = http+unix
HTTP_ADDR = %s
ROOT_URL = %s/
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron.update_checker]
ENABLED = false
[log.console]
STDERR = true
`
	file := w.file(fmt.Sprintf(settings, w.TempDir(), socket, front.URL) + strings.Join(config, "\n"))
	admin := func(args ...string) (token string) {
		said := w.command(gitea, append([]string{"--config", file}, args...)...).start().wait().exits(0).stdout
		return regexp.MustCompile(`(?m)[0-9a-f]{40}$`).FindString(said)
	}
	admin("migrate")
	f.token = admin("admin", "user", "create", "--username", "team", "--password", giteaPassword, "--email", "team@example.com",
		"--admin", "--must-change-password=false", "--access-token", "--access-token-scopes", "all")
	w.command(gitea, "--config", file, "web").start().await("Starting new Web server")
	w.command("curl", "--fail", "-sS", "--retry", "8", f.url+"/api/v1/version").start().wait().exits(0)
	f.call("POST", "/user/repos", `{"name": "shop", "private": true, "default_branch": "main"}`, new(any))
	return f
}

func (f forge) request(method, path, body string) *http.Request {
	request, err := http.NewRequestWithContext(f.Context(), method, f.url+path, strings.NewReader(body))
	require.NoError(f, err)
	request.Header.Set("User-Agent", testAgent)
	request.Header.Set("Content-Type", "application/json")
	return request
}

func (f forge) send(client *http.Client, request *http.Request) []byte {
	f.Helper()
	response, err := client.Do(request)
	require.NoError(f, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(f, err)
	require.Less(f, response.StatusCode, 300, "%s %s: %.500s", request.Method, request.URL, body)
	return body
}

// call decodes the answer, unless into is nil.
func (f forge) call(method, path, body string, into any) {
	f.Helper()
	request := f.request(method, "/api/v1"+path, body)
	request.Header.Set("Authorization", "token "+f.token)
	answer := f.send(http.DefaultClient, request)
	if into != nil {
		require.NoError(f, json.Unmarshal(answer, into))
	}
}

// user adds one, who may read or write team/shop.
func (f forge) user(name, permission string) forge {
	const user = `{"username": %q, "email": "%[1]s@example.com", "password": %q, "must_change_password": false}`
	f.call("POST", "/admin/users", fmt.Sprintf(user, name, giteaPassword), nil)
	f.call("PUT", "/repos/team/shop/collaborators/"+name, fmt.Sprintf(`{"permission": %q}`, permission), nil)
	return f.withScopes(name, "write:repository", "write:issue", "read:user")
}

// withScopes is a user with a new token.
func (f forge) withScopes(name string, scopes ...string) forge {
	request := f.request("POST", "/api/v1/users/"+name+"/tokens", asJSON(object{"name": strings.Join(scopes, " "), "scopes": scopes}))
	request.SetBasicAuth(name, giteaPassword)
	var token struct{ Sha1 string }
	require.NoError(f, json.Unmarshal(f.send(http.DefaultClient, request), &token))
	f.token = token.Sha1
	return f
}

// remote is a repository's address with the user's token in it.
func (f forge) remote(path string) string {
	return strings.Replace(f.url, "://", "://user:"+f.token+"@", 1) + "/" + path + ".git"
}

// pushFirst fills team/shop. Gitea goes on calling it empty for a moment, and tells nobody when that ends.
func (f forge) pushFirst() {
	f.repo.Git("push", f.remote("team/shop"), "main")
	require.Eventually(f, func() bool {
		var repository struct{ Empty bool }
		f.call("GET", "/repos/team/shop", "", &repository)
		return !repository.Empty
	}, time.Minute, 100*time.Millisecond)
}

// flags give Greenlight the user's token.
func (f forge) flags() []string {
	return []string{"--forge", f.url + "=gitea", "--git-token", f.url + "=" + f.file(f.token)}
}

// submit posts a form of the web pages as team, for what the API cannot do.
func (f forge) submit(path string, form url.Values) {
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar}
	post := func(path string, form url.Values) {
		page := f.send(browser, f.request("GET", "/explore/repos", ""))
		if token := regexp.MustCompile(`csrfToken: '([^']+)'`).FindSubmatch(page); token != nil {
			form.Set("_csrf", string(token[1]))
		}
		request := f.request("POST", path, form.Encode())
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		f.send(browser, request)
	}
	post("/user/login", url.Values{"user_name": {"team"}, "password": {giteaPassword}})
	post(path, form)
}

func (f forge) say(thread int, text string) (said comment) {
	f.call("POST", fmt.Sprintf("/repos/team/shop/issues/%d/comments", thread), asJSON(object{"body": text}), &said)
	return said
}

func (f forge) comments(thread int) (all []comment) {
	f.call("GET", fmt.Sprintf("/repos/team/shop/issues/%d/comments", thread), "", &all)
	return all
}

// thread is an issue or a pull request of team/shop.
func (f forge) thread(number int) *thread {
	return &thread{T: f.T, traffic: f.traffic, list: func() []comment { return f.comments(number) }}
}
