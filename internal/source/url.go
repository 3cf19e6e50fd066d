package source

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// remoteForm is scheme://, user@host:path or host:path. The last is neither user:password@ nor git's helper::address.
var remoteForm = regexp.MustCompile(`^([a-z][a-z0-9+.-]*://|[\w.-]+@[\w.-]+:|\w[\w.-]*:[^:@]+$)`)

// IsURL tells a git URL from a folder's name.
func IsURL(repo string) bool { return remoteForm.MatchString(repo) }

// IsHosted reports whether a source's origin is at a git host, which a gateway can ask. A file:// URL is on the user's machine.
func IsHosted(origin string) bool { return IsURL(origin) && !strings.HasPrefix(origin, "file://") }

// CheckURL refuses what is no git URL, or would put a secret into the run. Its errors do not repeat the URL.
func CheckURL(address string) error {
	parsed, err := url.Parse(address)
	switch {
	case !IsURL(address) || err != nil && strings.Contains(address, "://"):
		return errors.New("that is not an https, http or ssh git URL")
	case err != nil || parsed.User == nil:
		return nil
	}
	if _, secret := parsed.User.Password(); secret || strings.HasPrefix(parsed.Scheme, "http") {
		return errors.New("the git URL holds credentials, which would be stored with the run; " +
			"give them with --git-token, or to git's credential helper")
	}
	return nil
}
