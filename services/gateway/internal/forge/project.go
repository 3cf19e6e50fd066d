package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A Project is one repository on a forge.
type Project struct {
	*Host
	// Path is such as team/shop.
	Path string
	// Timeout bounds each request to the forge. Zero is no bound.
	Timeout time.Duration
}

// owner and name are the two parts of a path on GitHub and Gitea.
func (p Project) owner() string {
	owner, _, _ := strings.Cut(p.Path, "/")
	return owner
}

func (p Project) name() string { return strings.TrimPrefix(p.Path, p.owner()+"/") }

// CloneURL is its address for git over HTTP.
func (p Project) CloneURL() string { return p.URL.JoinPath(p.Path + ".git").String() }

// Is reports whether two projects are the same. No forge tells paths apart by their case.
func (p Project) Is(other Project) bool {
	return p.Host == other.Host && strings.EqualFold(p.Path, other.Path)
}

func (p Project) token(ctx context.Context) (string, error) {
	installed, err := p.installation(ctx)
	return cmp.Or(installed.GetToken(), p.givenToken()), err
}

// Find gives the project behind a git URL, or says what it would take to use its forge.
func (h Hosts) Find(address string) (Project, error) {
	parsed := parseAddress(address)
	if parsed.Host == "" {
		return Project{}, errors.New("the git URL cannot be read")
	}
	found := h.match(parsed)
	name := flagName(parsed)
	switch {
	case found.Host == nil || found.Kind == "":
		return found, fmt.Errorf("to use a forge, Greenlight must know what %s is: "+
			"give --forge %[1]s=github, gitlab or gitea", name)
	case found.givenToken() == "" && found.App == nil:
		return found, fmt.Errorf("to use a forge, Greenlight needs a token: "+
			"give --git-token %s=FILE, or for their own hosts set GITHUB_TOKEN or GITLAB_TOKEN", name)
	}
	return found, nil
}

// parseAddress gives an empty URL for what it cannot read.
func parseAddress(address string) *url.URL {
	if !strings.Contains(address, "://") { // git@host:path
		address = "ssh://" + strings.Replace(address, ":", "/", 1)
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return new(url.URL)
	}
	return parsed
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
