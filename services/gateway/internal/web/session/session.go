// Package session lets browsers into the review page: by a one-time link, a token or OIDC.
// It keeps nothing itself. It is a client of the gateway's SessionService, so it can run in any process.
package session

import (
	"context"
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

// A door is the page's handlers for getting in and out.
type door struct {
	Options
	sessions sessionv1.SessionServiceClient
	cookies  cookies
	// binding is as in SignInRequest.
	binding string
}

// New puts sign-in before the pages. They get a client whose calls are those of the person whose request's context they are given.
// The connection must lead into a gateway of this process, or to the data folder's socket.
func New(conn grpc.ClientConnInterface, options Options, newPages func(pb.RunServiceClient) http.Handler) http.Handler {
	d := newDoor(conn, options)
	pages := newPages(pb.NewRunServiceClient(personalConn{conn}))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /signin", d.showForm)
	mux.HandleFunc("POST /signin", d.takeToken)
	mux.HandleFunc("GET "+links.OneTimePrefix+"{code}", d.takeLink)
	mux.HandleFunc("GET "+links.OneTimePrefix+"{code}/runs/{id}", d.takeLink)
	if d.offersOIDC() {
		mux.HandleFunc("GET "+oidcPath, d.leaveForProvider)
		mux.HandleFunc("GET "+callbackPath, d.returnFromProvider)
	}
	mux.HandleFunc("POST /signout", d.signOut)
	mux.Handle("GET /static/", pages)
	mux.Handle("/", d.require(pages))
	return mux
}

// require passes on the requests of browsers that are signed in.
func (d *door) require(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, stop := context.WithCancel(d.asBrowser(r))
		defer stop()
		err := d.check(ctx)
		switch {
		case status.Code(err) == codes.Unauthenticated:
			d.turnAway(w, r)
		case err != nil:
			d.showFailure(w, err, landing(r.URL.RequestURI()))
		default:
			go d.stopAtEnd(ctx, stop)
			next.ServeHTTP(w, r.WithContext(ctx))
		}
	})
}

// asBrowser gives the context for calls in a browser's name. It always names a session, though maybe one that does not exist.
func (d *door) asBrowser(r *http.Request) context.Context {
	secret := d.cookies.read(r, sessionCookie)
	return metadata.AppendToOutgoingContext(r.Context(), access.SessionHeader, secret+d.binding)
}

func (d *door) check(ctx context.Context) error {
	_, err := d.sessions.CheckSession(ctx, new(sessionv1.CheckSessionRequest))
	return err
}

// stopAtEnd ends a request when its session has ended. The gateway sends such a stream nothing more, but would leave a quiet one open.
func (d *door) stopAtEnd(ctx context.Context, stop context.CancelFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(recheckInterval):
		}
		if status.Code(d.check(ctx)) == codes.Unauthenticated {
			stop()
		}
	}
}

// turnAway sends a person to sign in and then back, and gives a script or a post a plain refusal.
func (d *door) turnAway(w http.ResponseWriter, r *http.Request) {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	mode := r.Header.Get("Sec-Fetch-Mode")
	fromScript := mode != "" && mode != "navigate" || strings.Contains(r.Header.Get("Accept"), "text/event-stream")
	if reads && !fromScript {
		http.Redirect(w, r, withNext("/signin", landing(r.URL.RequestURI())), http.StatusSeeOther)
		return
	}
	next := "/"
	if from, err := url.Parse(r.Referer()); err == nil {
		next = landing(from.RequestURI())
	}
	d.show(w, http.StatusUnauthorized, view{Problem: "You are not signed in, so nothing was done.", Next: next})
}

// A personalConn makes only calls that name a session. On the data folder's socket any other would be the operator's.
type personalConn struct{ conn grpc.ClientConnInterface }

func (c personalConn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	if err := requireSession(ctx); err != nil {
		return err
	}
	return c.conn.Invoke(ctx, method, request, reply, options...)
}

func (c personalConn) NewStream(
	ctx context.Context,
	description *grpc.StreamDesc,
	method string,
	options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	if err := requireSession(ctx); err != nil {
		return nil, err
	}
	return c.conn.NewStream(ctx, description, method, options...)
}

func requireSession(ctx context.Context) error {
	headers, _ := metadata.FromOutgoingContext(ctx)
	if len(headers.Get(access.SessionHeader)) == 0 {
		return status.Error(codes.Unauthenticated, "the page made a call in nobody's name")
	}
	return nil
}
