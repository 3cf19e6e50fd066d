package session

import (
	"net/http"
	"regexp"
	"time"
)

// The kinds of cookie.
const (
	sessionCookie = "session"
	// tripCookie holds a round trip to the identity provider, so that any gateway can finish it.
	tripCookie = "oidc"
)

// maxCookieBytes is the most that a browser keeps.
const maxCookieBytes = 4096

// cookieValue is all that the page puts in a cookie. Anything else could not go in a header of a call.
var cookieValue = regexp.MustCompile(`^[\w.-]+$`)

// cookies reads and writes those of one page.
type cookies struct {
	page   string
	secure bool
}

func (c cookies) name(kind string) string {
	name := "greenlight-" + kind + "-" + c.page
	if c.secure {
		return "__Host-" + name // which no other subdomain, and no plain HTTP, can set
	}
	return name
}

// read gives a value that opens nothing if there is no such cookie.
func (c cookies) read(r *http.Request, kind string) string {
	cookie, err := r.Cookie(c.name(kind))
	if err != nil || len(cookie.Value) > maxCookieBytes || !cookieValue.MatchString(cookie.Value) {
		return "none"
	}
	return cookie.Value
}

func (c cookies) set(w http.ResponseWriter, kind, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name:     c.name(kind),
		Value:    value,
		Path:     "/",
		MaxAge:   int(lifetime / time.Second),
		Secure:   c.secure,
		HttpOnly: true,
		// Strict would sign out whoever follows a link from a chat, or comes back from the identity provider.
		SameSite: http.SameSiteLaxMode,
	})
}

func (c cookies) clear(w http.ResponseWriter, kind string) { c.set(w, kind, "", -time.Second) }
