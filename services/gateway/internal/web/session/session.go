// Package session lets browsers into the review page: by a one-time link, a token or OIDC.
// It keeps nothing itself. It is a client of the gateway's SessionService, so it can run in any process.
package session

import (
	"context"
	"crypto/rand"
	"html/template"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/report/page"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/web/links"
)

// recheckInterval is how long a request that stays open, such as an event stream, can outlast its session.
const recheckInterval = 2 * time.Second

// Options say how a page lets browsers in.
type Options struct {
	// URL is the page as browsers reach it: a scheme and a host.
	URL *url.URL
	// Name tells this page's cookies from those of another on the same host, as browsers do not keep ports apart.
	Name string
	// Private is set for a page that one person serves for themselves. Its sessions are good nowhere else, and end with it.
	Private bool
	// Issuer signs people in if it has a client. It may be nil.
	Issuer *access.Issuer
}

// A handler signs browsers in and out.
type handler struct {
	Options
	sessions sessionv1.SessionServiceClient
	cookies  cookies
	template *template.Template
	// binding is as in SignInRequest.
	binding string
}

func newHandler(conn grpc.ClientConnInterface, options Options) *handler {
	h := &handler{
		Options:  options,
		sessions: sessionv1.NewSessionServiceClient(conn),
		cookies:  cookies{page: options.Name, secure: options.URL.Scheme == "https"},
		template: template.Must(page.Parts().New("signin").Parse(signInTemplate)),
	}
	if options.Private {
		h.binding = rand.Text()
	}
	return h
}

// New puts sign-in before the pages. They get a client whose calls are those of the person whose request's context they are given.
// The connection must lead into a gateway of this process, or to the data folder's socket.
func New(conn grpc.ClientConnInterface, options Options, newPages func(pb.RunServiceClient) http.Handler) http.Handler {
	h := newHandler(conn, options)
	pages := newPages(pb.NewRunServiceClient(personalConn{conn}))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /signin", h.showForm)
	mux.HandleFunc("POST /signin", h.takeToken)
	mux.HandleFunc("GET "+links.OneTimePrefix+"{code}", h.takeLink)
	mux.HandleFunc("GET "+links.OneTimePrefix+"{code}/runs/{id}", h.takeLink)
	if h.offersOIDC() {
		mux.HandleFunc("GET "+oidcPath, h.leaveForProvider)
		mux.HandleFunc("GET "+callbackPath, h.returnFromProvider)
	}
	mux.HandleFunc("POST /signout", h.signOut)
	mux.Handle("GET /static/", pages)
	mux.Handle("/", h.require(pages))
	return mux
}

// require passes on the requests of browsers that are signed in.
func (h *handler) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, stop := context.WithCancel(h.asBrowser(r))
		defer stop()
		err := h.check(ctx)
		switch {
		case status.Code(err) == codes.Unauthenticated:
			h.challenge(w, r)
		case err != nil:
			h.showFailure(w, err, landing(r.URL.RequestURI()))
		default:
			go h.stopAtEnd(ctx, stop)
			next.ServeHTTP(w, r.WithContext(ctx))
		}
	})
}

// asBrowser gives the context for calls in a browser's name. It always names a session, though maybe one that does not exist.
func (h *handler) asBrowser(r *http.Request) context.Context {
	secret := h.cookies.read(r, sessionCookie)
	return metadata.AppendToOutgoingContext(r.Context(), access.SessionHeader, secret+h.binding)
}

func (h *handler) check(ctx context.Context) error {
	_, err := h.sessions.CheckSession(ctx, new(sessionv1.CheckSessionRequest))
	return err
}

// stopAtEnd ends a request when its session has ended. The gateway sends such a stream nothing more, but would leave a quiet one open.
func (h *handler) stopAtEnd(ctx context.Context, stop context.CancelFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(recheckInterval):
		}
		if status.Code(h.check(ctx)) == codes.Unauthenticated {
			stop()
		}
	}
}

// challenge sends a person to sign in and then back, and gives a script or a post a plain refusal.
func (h *handler) challenge(w http.ResponseWriter, r *http.Request) {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	mode := r.Header.Get("Sec-Fetch-Mode")
	navigates := mode == "" || mode == "navigate"
	wantsEvents := strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	if reads && navigates && !wantsEvents {
		redirect(w, withNext("/signin", landing(r.URL.RequestURI())))
		return
	}
	next := "/"
	if from, err := url.Parse(r.Referer()); err == nil {
		next = landing(from.RequestURI())
	}
	h.show(w, http.StatusUnauthorized, view{Problem: "You are not signed in, so nothing was done.", Next: next})
}
