package session

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

// maxLandingBytes lets a landing fit in a cookie.
const maxLandingBytes = 2000

// localPath is a path with one slash at its start, and a query, in printable ASCII.
// It has no backslash, which browsers read as a slash, and no tab or line break, which they drop.
var localPath = regexp.MustCompile(`^/([!-.0-\[\]-~][!-\[\]-~]*)?$`)

// landing is where a browser goes once it is signed in: the place on this page that it asked for, or else the inbox.
func landing(wanted string) string {
	if len(wanted) > maxLandingBytes || !localPath.MatchString(wanted) || strings.HasPrefix(wanted, "/sign") {
		return "/"
	}
	return wanted
}

// withNext adds a landing to the address of a way to sign in.
func withNext(address, next string) string {
	if next == "/" {
		return address
	}
	return address + "?next=" + url.QueryEscape(next)
}

// redirect sends a browser to an address exactly as it is given.
func redirect(w http.ResponseWriter, address string) {
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
}
