package policy

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/greenlight/greenlight/internal/tree"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// A GitGrant lets a tenant, or with "" any, fetch from and push to what lies below a place, such as github.com/acme.
type GitGrant struct{ Tenant, Place string }

// CheckGit says why a tenant may not use a git URL, if it may not.
func (p Policy) CheckGit(tenant, address string) error {
	if len(p.Git) == 0 {
		return nil
	}
	place, plain := GitPlace(address)
	var allowed []string
	for _, grant := range p.Git {
		if grant.Tenant != "" && grant.Tenant != tenant {
			continue
		}
		if plain && tree.Within(place, grant.Place) {
			return nil
		}
		allowed = append(allowed, grant.Place)
	}
	list := cmp.Or(strings.Join(allowed, ", "), "none")
	return refusal.Forbidden("%.200s is not below the places that the operator allows with --allow-git: %s", place, list)
}

// The parts of a plain git URL. Each has one group.
const (
	urlHost  = `[a-z]+://(?:[\w.-]+@)?([\w.-]+(?::\d+)?)(?:/|$)` // scheme://[user@]host[:port]/
	scpHost  = `(?:[\w.-]+@)?([\w.-]+):`                         // [user@]host:
	repoPath = `([\w.~+/-]*)`
)

var plainGitURL = regexp.MustCompile(`^(?:` + urlHost + `|` + scpHost + `)` + repoPath + `$`)

// GitPlace spells a git URL as HOST[:PORT]/PATH. One that is not plain could lead git somewhere else than it reads.
func GitPlace(address string) (place string, plain bool) {
	const unreadable = "that URL"
	match := plainGitURL.FindStringSubmatch(address)
	if match == nil {
		return unreadable, false
	}
	host, repo := cmp.Or(match[1], match[2]), match[3]
	if strings.Contains(address, "..") || strings.HasPrefix(repo, "//") {
		return unreadable, false
	}
	repo = strings.TrimRight(path.Clean("/"+repo), "/")
	return strings.ToLower(host) + strings.TrimSuffix(repo, ".git"), true
}
