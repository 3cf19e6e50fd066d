// Package forge knows the git hosts: their tokens, and how to open a pull request on them.
package forge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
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
}

func (h *Host) token() string {
	if h.TokenFile != nil {
		return h.TokenFile()
	}
	return h.Token
}

// Hosts are by the text of their URL.
type Hosts map[string]*Host

// Public gives the well-known hosts, with the tokens of the usual variables.
func Public() Hosts {
	hosts := Hosts{}
	for name, known := range map[string]Host{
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
	host.User = cmp.Or(parsed.User.Username(), host.User)
	h[root.String()] = host
	return host, nil
}

// GitEnv lets git fetch from and push to these hosts. Each token is given by a
// credential helper for its host alone, so a redirect or a submodule elsewhere gets none.
func (h Hosts) GitEnv() []string {
	// Not file or ext, by which a caller could read or run things on this machine.
	env := []string{"GIT_ALLOW_PROTOCOL=https:http:ssh"}
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for root, host := range h {
		token := host.token()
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
	return append(env, "GIT_CONFIG_COUNT="+strconv.Itoa(n))
}

// Explain makes an error from git or a forge fit to show: with the next step, and without any token.
func (h Hosts) Explain(err error) error {
	text := err.Error()
	for _, host := range h {
		token := host.token()
		if token != "" {
			text = strings.ReplaceAll(text, token, "[the token]")
		}
	}
	if strings.Contains(text, "could not read Username") || strings.Contains(text, "Authentication failed") {
		text += "; give the host's token with --git-token HOST=FILE"
	}
	return errors.New(text)
}

// A Project is one repository on a forge.
type Project struct {
	*Host
	// Path is such as team/shop.
	Path string
	// Timeout bounds each request to the forge. Zero is no bound.
	Timeout time.Duration
}

// Find gives the project behind a git URL, or says what a pull request there would need.
func (h Hosts) Find(address string) (Project, error) {
	if !strings.Contains(address, "://") { // git@host:path
		address = "ssh://" + strings.Replace(address, ":", "/", 1)
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return Project{}, errors.New("the git URL cannot be read")
	}
	found := h.match(parsed)
	name := flagName(parsed)
	switch {
	case found.Host == nil || found.Kind == "":
		return found, fmt.Errorf("to open a pull request, Greenlight must know what %s is: "+
			"give --forge %[1]s=github, gitlab or gitea", name)
	case found.token() == "":
		return found, fmt.Errorf("to open a pull request, Greenlight needs a token: "+
			"give --git-token %s=FILE, or for their own hosts set GITHUB_TOKEN or GITLAB_TOKEN", name)
	}
	return found, nil
}

// match gives a project with no host if none is known for the URL.
func (h Hosts) match(address *url.URL) Project {
	var found Project
	for _, root := range slices.Sorted(maps.Keys(h)) { // so that of two roots that match, the longer comes last
		host := h[root]
		sameMachine := strings.EqualFold(address.Hostname(), host.URL.Hostname())
		sameOrigin := address.Scheme == host.URL.Scheme && strings.EqualFold(address.Host, host.URL.Host)
		rest, belowRoot := strings.CutPrefix(address.Path, host.URL.Path+"/")
		switch {
		case address.Scheme == "ssh" && sameMachine:
			found = Project{Host: host, Path: address.Path}
		case sameOrigin && belowRoot:
			found = Project{Host: host, Path: rest}
		}
	}
	found.Path = strings.TrimSuffix(strings.Trim(found.Path, "/"), ".git")
	return found
}

// flagName is a URL's host as --forge and --git-token take it.
func flagName(address *url.URL) string {
	switch address.Scheme {
	case "ssh":
		return address.Hostname()
	case "https":
		return address.Host
	}
	return address.Scheme + "://" + address.Host
}
