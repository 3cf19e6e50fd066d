package session

import (
	_ "embed"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

//go:embed signin.tmpl
var pageText string

var page = template.Must(template.New("signin").Funcs(template.FuncMap{"pieces": pieces}).Parse(pageText))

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

func (d *door) show(w http.ResponseWriter, code int, v view) {
	v.Private = d.Private
	if d.offersOIDC() {
		issuer, _ := url.Parse(d.Issuer.URL) // it was checked at the start
		v.Provider = issuer.Hostname()
		// The provider sends browsers back to the page's own address, so that is where the trip's cookie must be set.
		v.ProviderURL = withNext(d.URL.String()+oidcPath, v.Next)
	}
	if code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Cookie")
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(code)
	_ = page.Execute(w, v) // it fails only if the browser has gone
}

// showFailure shows why the gateway has refused a call.
func (d *door) showFailure(w http.ResponseWriter, err error, next string) {
	v := view{Problem: status.Convert(err).Message(), Next: next}
	switch status.Code(err) {
	case codes.Unauthenticated, codes.InvalidArgument:
		d.show(w, http.StatusUnauthorized, v)
	case codes.PermissionDenied:
		d.show(w, http.StatusForbidden, v)
	case codes.ResourceExhausted:
		d.show(w, http.StatusTooManyRequests, v)
	default:
		v.Unavailable = true
		d.show(w, http.StatusServiceUnavailable, v)
	}
}

// A piece of a message is prose, or a command.
type piece struct {
	Text   string
	IsCode bool
}

// pieces makes a sentence of one of the gateway's messages, which have commands in backquotes.
func pieces(message string) (all []piece) {
	letters := []rune(strings.TrimSuffix(message, ".") + ".")
	firstWord, _, _ := strings.Cut(message, " ")
	if firstWord == "the" { // any other may be a person's name
		letters[0] = unicode.ToUpper(letters[0])
	}
	for i, text := range strings.Split(string(letters), "`") {
		all = append(all, piece{Text: text, IsCode: i%2 == 1})
	}
	return all
}
