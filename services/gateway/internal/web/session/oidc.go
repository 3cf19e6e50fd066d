package session

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"google.golang.org/grpc/status"

	sessionv1 "github.com/greenlight/greenlight/gen/greenlight/session/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
)

const (
	oidcPath     = "/signin/oidc"
	callbackPath = "/signin/callback"
	// tripLifetime is how long a person may take at the identity provider.
	tripLifetime = 15 * time.Minute
)

func (h *handler) offersOIDC() bool { return h.Issuer != nil && h.Issuer.Client.ID != "" }

func (h *handler) leaveForProvider(w http.ResponseWriter, r *http.Request) {
	next := landing(r.URL.Query().Get("next"))
	trip := access.Authorization{
		RedirectURL: h.URL.String() + callbackPath,
		State:       rand.Text(),
		Nonce:       rand.Text(),
		Verifier:    oauth2.GenerateVerifier(),
	}
	address, err := h.Issuer.AuthorizationURL(r.Context(), trip)
	if err != nil {
		h.show(w, http.StatusBadGateway, view{Problem: status.Convert(err).Message(), Next: next})
		return
	}
	parts := []string{trip.State, trip.Nonce, trip.Verifier, base64.RawURLEncoding.EncodeToString([]byte(next))}
	h.cookies.set(w, tripCookie, strings.Join(parts, "."), tripLifetime)
	redirect(w, address)
}

// tripOf reads what leaveForProvider left with a browser, and reports whether the browser has come back from that very trip.
func (h *handler) tripOf(r *http.Request) (trip access.Authorization, next string, matches bool) {
	parts := strings.Split(h.cookies.read(r, tripCookie), ".")
	if len(parts) != 4 {
		return trip, "/", false
	}
	trip = access.Authorization{RedirectURL: h.URL.String() + callbackPath, State: parts[0], Nonce: parts[1], Verifier: parts[2]}
	wanted, _ := base64.RawURLEncoding.DecodeString(parts[3])
	matches = trip.State != "" && subtle.ConstantTimeCompare([]byte(trip.State), []byte(r.URL.Query().Get("state"))) == 1
	return trip, landing(string(wanted)), matches
}

func (h *handler) returnFromProvider(w http.ResponseWriter, r *http.Request) {
	trip, next, matches := h.tripOf(r)
	if !matches {
		const problem = "That sign-in did not start in this browser, or took too long. Try again."
		h.show(w, http.StatusBadRequest, view{Problem: problem, Next: next})
		return
	}
	h.cookies.clear(w, tripCookie)
	query := r.URL.Query()
	if query.Has("error") {
		cause := cmp.Or(query.Get("error_description"), query.Get("error"))
		problem := fmt.Sprintf("The identity provider did not sign you in: %.300s", cause)
		h.show(w, http.StatusForbidden, view{Problem: problem, Next: next})
		return
	}
	token, err := h.Issuer.Exchange(r.Context(), trip, query.Get("code"))
	if err != nil {
		h.show(w, http.StatusBadGateway, view{Problem: status.Convert(err).Message(), Next: next})
		return
	}
	proof := &sessionv1.SignInRequest_IdToken{IdToken: &sessionv1.IDToken{Token: token, Nonce: trip.Nonce}}
	if err := h.signIn(w, r, &sessionv1.SignInRequest{Proof: proof}); err != nil {
		h.showFailure(w, err, next)
		return
	}
	redirect(w, next)
}
