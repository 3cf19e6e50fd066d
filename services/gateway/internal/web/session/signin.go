package session

import (
	"net/http"
	"net/url"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	"github.com/greenlight/greenlight/services/gateway/internal/web/links"
)

// maxFormBytes leaves room for an OIDC token with many groups.
const maxFormBytes = 64 << 10

func (h *handler) showForm(w http.ResponseWriter, r *http.Request) {
	h.show(w, http.StatusOK, view{Next: landing(r.URL.Query().Get("next"))})
}

func (h *handler) takeToken(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBytes)
	if err := r.ParseForm(); err != nil {
		h.show(w, http.StatusBadRequest, view{Problem: "That is too long for a token, or is no form. Paste only the token.", Next: "/"})
		return
	}
	next := landing(r.Form.Get("next"))
	token := strings.ToValidUTF8(r.PostForm.Get("token"), "?")
	if strings.TrimSpace(token) == "" {
		h.show(w, http.StatusUnauthorized, view{Problem: "Paste a token first.", Next: next})
		return
	}
	if err := h.signIn(w, r, &sessionv1.SignInRequest{Proof: &sessionv1.SignInRequest_Token{Token: token}}); err != nil {
		h.showFailure(w, err, next)
		return
	}
	redirect(w, next)
}

func (h *handler) takeLink(w http.ResponseWriter, r *http.Request) {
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
	err := h.signIn(w, r, &sessionv1.SignInRequest{Proof: &sessionv1.SignInRequest_LinkCode{LinkCode: code}})
	switch {
	case status.Code(err) == codes.Unauthenticated:
		signedIn := h.check(h.asBrowser(r)) == nil
		h.show(w, http.StatusGone, view{LinkUsed: true, SignedIn: signedIn, Next: next})
	case err != nil:
		h.showFailure(w, err, next)
	default:
		redirect(w, next)
	}
}

// signIn gives the browser a new session, in place of any that it has.
func (h *handler) signIn(w http.ResponseWriter, r *http.Request, request *sessionv1.SignInRequest) error {
	request.Binding = h.binding
	session, err := h.sessions.SignIn(r.Context(), request)
	if err != nil {
		return err
	}
	_ = h.endSession(r) // at worst the earlier one lasts until it expires, with no browser to hold it
	h.cookies.set(w, sessionCookie, session.GetSecret(), time.Until(session.GetExpireTime().AsTime()))
	return nil
}

func (h *handler) signOut(w http.ResponseWriter, r *http.Request) {
	if err := h.endSession(r); err != nil {
		h.showFailure(w, err, "/")
		return
	}
	h.cookies.clear(w, sessionCookie)
	redirect(w, "/signin")
}

// endSession succeeds too if the browser has none.
func (h *handler) endSession(r *http.Request) error {
	_, err := h.sessions.SignOut(h.asBrowser(r), new(sessionv1.SignOutRequest))
	if status.Code(err) == codes.Unauthenticated {
		return nil
	}
	return err
}
