package session

import (
	_ "embed"
	"net/http"
	"net/url"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/services/gateway/internal/web/server"
)

//go:embed signin.tmpl
var signInTemplate string

// A view is what the sign-in page shows.
type view struct {
	// Next is a landing.
	Next string
	// Problem is why the last try failed, if it did.
	Problem string
	// LinkUsed is set for a link that no longer works, and SignedIn if the browser has no need of it.
	LinkUsed, SignedIn bool
	// Unavailable is set if the gateway did not answer, so that signing in would not help.
	Unavailable bool

	// The rest is filled in by show.
	Private               bool
	Provider, ProviderURL string
}

func (h *handler) show(w http.ResponseWriter, code int, v view) {
	v.Problem = sentence(v.Problem)
	v.Private = h.Private
	if h.offersOIDC() {
		issuer, _ := url.Parse(h.Issuer.URL) // it was checked at the start
		v.Provider = issuer.Hostname()
		// The provider sends browsers back to the page's own address, so that is where the trip's cookie must be set.
		v.ProviderURL = withNext(h.URL.String()+oidcPath, v.Next)
	}
	if code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Cookie")
	}
	server.WriteHTML(w, code, h.template, v)
}

// showFailure shows why the gateway has refused a call.
func (h *handler) showFailure(w http.ResponseWriter, err error, next string) {
	v := view{Problem: status.Convert(err).Message(), Next: next}
	switch status.Code(err) {
	case codes.Unauthenticated, codes.InvalidArgument:
		h.show(w, http.StatusUnauthorized, v)
	case codes.PermissionDenied:
		h.show(w, http.StatusForbidden, v)
	case codes.ResourceExhausted:
		h.show(w, http.StatusTooManyRequests, v)
	default:
		v.Unavailable = true
		h.show(w, http.StatusServiceUnavailable, v)
	}
}

// sentence gives one of the gateway's messages its capital and its full stop.
func sentence(message string) string {
	if message == "" {
		return ""
	}
	rest, found := strings.CutPrefix(message, "the ") // any other first word may be a person's name
	if found {
		message = "The " + rest
	}
	return strings.TrimSuffix(message, ".") + "."
}
