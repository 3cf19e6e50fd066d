package session

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/web/links"
)

// maxFormBytes leaves room for an OIDC token with many groups.
const maxFormBytes = 64 << 10

func newDoor(conn grpc.ClientConnInterface, options Options) *door {
	d := &door{
		Options:  options,
		sessions: sessionv1.NewSessionServiceClient(conn),
		cookies:  cookies{page: options.Name, secure: options.URL.Scheme == "https"},
	}
	if options.Private {
		d.binding = rand.Text()
	}
	return d
}

func (d *door) showForm(w http.ResponseWriter, r *http.Request) {
	d.show(w, http.StatusOK, view{Next: landing(r.URL.Query().Get("next"))})
}

func (d *door) takeToken(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		d.show(w, http.StatusBadRequest, view{Problem: "That is too long for a token, or is no form. Paste only the token.", Next: "/"})
		return
	}
	next := landing(r.Form.Get("next"))
	token := strings.ToValidUTF8(r.PostForm.Get("token"), "?")
	if strings.TrimSpace(token) == "" {
		d.show(w, http.StatusUnauthorized, view{Problem: "Paste a token first.", Next: next})
		return
	}
	if err := d.signIn(w, r, &sessionv1.SignInRequest{Proof: &sessionv1.SignInRequest_Token{Token: token}}); err != nil {
		d.showFailure(w, err, next)
		return
	}
	redirect(w, next)
}

func (d *door) takeLink(w http.ResponseWriter, r *http.Request) {
	// A scanner's HEAD, or a browser's look ahead, must not use the link up.
	if r.Method != http.MethodGet || strings.Contains(r.Header.Get("Sec-Purpose"), "prefetch") {
		w.Header().Set("Allow", http.MethodGet)
		http.Error(w, "Open this link in a browser.", http.StatusMethodNotAllowed)
		return
	}
	next := "/"
	if id := r.PathValue("id"); id != "" {
		next = links.Run(url.PathEscape(id))
	}
	code := strings.ToValidUTF8(r.PathValue("code"), "?")
	err := d.signIn(w, r, &sessionv1.SignInRequest{Proof: &sessionv1.SignInRequest_LinkCode{LinkCode: code}})
	switch {
	case status.Code(err) == codes.Unauthenticated:
		d.show(w, http.StatusGone, view{LinkUsed: true, SignedIn: d.check(d.asBrowser(r)) == nil, Next: next})
	case err != nil:
		d.showFailure(w, err, next)
	default:
		redirect(w, next)
	}
}

// signIn gives the browser a new session, in place of any that it has.
func (d *door) signIn(w http.ResponseWriter, r *http.Request, request *sessionv1.SignInRequest) error {
	request.Binding = d.binding
	session, err := d.sessions.SignIn(r.Context(), request)
	if err != nil {
		return err
	}
	_ = d.endSession(r) // at worst the earlier one lasts until it expires, with no browser to hold it
	d.cookies.set(w, sessionCookie, session.GetSecret(), time.Until(session.GetExpireTime().AsTime()))
	return nil
}

func (d *door) signOut(w http.ResponseWriter, r *http.Request) {
	if err := d.endSession(r); err != nil {
		d.showFailure(w, err, "/")
		return
	}
	d.cookies.clear(w, sessionCookie)
	redirect(w, "/signin")
}

// endSession succeeds too if the browser has none.
func (d *door) endSession(r *http.Request) error {
	_, err := d.sessions.SignOut(d.asBrowser(r), new(sessionv1.SignOutRequest))
	if status.Code(err) == codes.Unauthenticated {
		return nil
	}
	return err
}
