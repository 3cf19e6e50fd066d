// Package forge knows the git hosts: their tokens, and the APIs of GitHub, GitLab and Gitea behind one interface.
package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// The kinds of forge.
const (
	GitHub = "github"
	GitLab = "gitlab"
	Gitea  = "gitea"
)

// A Host is a git server that the operator has described.
type Host struct {
	// URL is its root, such as https://git.example.com.
	URL *url.URL
	// Kind is empty if no pull request can be opened there.
	Kind string
	// User goes with the token. Most hosts take any.
	User, Token string
	// TokenFile, if set, gives the token in place of Token. It is called for each use, as an app's token lasts only an hour.
	TokenFile func() string
	// App, if set, gives the token wherever it is installed.
	App *App
	// Transport nil is http.DefaultTransport.
	Transport http.RoundTripper

	// limits holds a *rateLimit for each allowance.
	limits sync.Map
}

func (h *Host) givenToken() string {
	if h.TokenFile != nil {
		return h.TokenFile()
	}
	return h.Token
}

func (h *Host) roundTripper() http.RoundTripper { return cmp.Or(h.Transport, http.DefaultTransport) }

// Hosts are by the text of their URL.
type Hosts map[string]*Host

// Public gives the well-known hosts, with the tokens of the usual variables.
func Public() Hosts {
	hosts := Hosts{}
	for name, known := range map[string]*Host{
		"github.com":   {Kind: GitHub, Token: cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN"))},
		"gitlab.com":   {Kind: GitLab, Token: os.Getenv("GITLAB_TOKEN")},
		"gitea.com":    {Kind: Gitea},
		"codeberg.org": {Kind: Gitea},
	} {
		host, _ := hosts.At(name)
		host.Kind, host.Token = known.Kind, strings.TrimSpace(known.Token)
	}
	return hosts
}

// At returns the host at an address, such as git.example.com or http://bot@localhost:3000, and adds it if it is new.
func (h Hosts) At(address string) (*Host, error) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || parsed.Host == "" || (parsed.Scheme != "https" && parsed.Scheme != "http") {
		return nil, errors.New("the host must be a name or an http(s) URL, such as git.example.com")
	}
	root := &url.URL{Scheme: parsed.Scheme, Host: strings.ToLower(parsed.Host), Path: parsed.Path}
	host := cmp.Or(h[root.String()], &Host{URL: root})
	if isGitHubCloud(root.Host) {
		host.Kind = GitHub
	}
	host.User = cmp.Or(parsed.User.Username(), host.User)
	h[root.String()] = host
	return host, nil
}

// GitEnv lets git fetch from and push to an address, and any other of these hosts. Each token is given by a
// credential helper for its host alone, so a redirect or a submodule elsewhere gets none.
func (h Hosts) GitEnv(ctx context.Context, address string, timeout time.Duration) ([]string, error) {
	project := h.match(parseAddress(address))
	project.Timeout = timeout
	// Not file or ext, by which a caller could read or run things on this machine.
	env := []string{"GIT_ALLOW_PROTOCOL=https:http:ssh"}
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for root, host := range h {
		token := host.givenToken()
		if host == project.Host {
			own, err := project.token(ctx)
			if err != nil && !errors.Is(err, errNotInstalled) { // a public repository needs none
				return nil, err
			}
			token = own
		}
		if token == "" {
			continue
		}
		user := cmp.Or(host.User, "x-access-token")
		env = append(env, fmt.Sprintf("GREENLIGHT_CREDENTIAL_%d=username=%s\npassword=%s", n, user, token))
		script := fmt.Sprintf(`!f() { test "$1" != get || printf '%%s\n' "$GREENLIGHT_CREDENTIAL_%d"; }; f`, n)
		// The empty value drops this machine's helpers, which would store the token.
		for _, helper := range []string{"", script} {
			env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=credential.%s.helper", n, root))
			env = append(env, fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, helper))
			n++
		}
	}
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(n)), nil
}

// Explain makes an error from git or a forge fit to show: with the next step, and without any token.
func (h Hosts) Explain(err error) error {
	text := err.Error()
	for _, host := range h {
		secrets := []string{host.givenToken()}
		if host.App != nil {
			secrets = append(secrets, host.App.secrets()...)
		}
		for _, secret := range secrets {
			if secret != "" {
				text = strings.ReplaceAll(text, secret, "[the token]")
			}
		}
	}
	if strings.Contains(text, "could not read Username") || strings.Contains(text, "Authentication failed") {
		text += "; give the host's token with --git-token HOST=FILE"
	}
	if strings.Contains(text, "could not read Username for 'http://") { // a bare name stands for https
		text += ", with http:// before the host"
	}
	return errors.New(text)
}
