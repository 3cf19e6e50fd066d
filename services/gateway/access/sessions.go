package access

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"regexp"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storev1 "github.com/greenlight/greenlight/gen/greenlight/store/v1"
	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

const (
	// SessionHeader is the metadata in which a page's server sends a browser's session.
	SessionHeader = "greenlight-session"
	// LinkLifetime is how long a sign-in link can be used.
	LinkLifetime = 5 * time.Minute
	// DefaultSessionLifetime is how long a browser stays signed in, unless the operator says otherwise.
	DefaultSessionLifetime = 24 * time.Hour
)

// A link's code and a session's secret are an id and 130 random bits. A secret may have a page's binding after it.
var sessionForm = regexp.MustCompile(`^([a-z2-7]{16})_[A-Z2-7]{26}`)

var (
	errNoSession = unauthenticated("the session has ended; sign in again")
	errNoLink    = unauthenticated("the link has been used, or has expired; `greenlight open` makes another")
)

// A SessionStore keeps the hashes of links and sessions.
type SessionStore interface {
	// Put stores a session if the one under that id still has the given version, or zero for none. It reports whether it did.
	Put(ctx context.Context, id string, version uint64, session *storev1.Session) (bool, error)
	// Get gives nil if there is no session with that id.
	Get(ctx context.Context, id string) (session *storev1.Session, version uint64, err error)
	Remove(ctx context.Context, id string) error
}

// A Ticket is the secret of a link or of a session, which cannot be had again.
type Ticket struct {
	Secret string
	Expiry time.Time
}

// CreateLink makes the code of a link that signs one browser in as the caller.
func (a Authenticator) CreateLink(ctx context.Context, caller Caller) (Ticket, error) {
	id := newSessionID()
	ticket := newTicket(id, caller, LinkLifetime)
	link := a.describe(caller, ticket, "")
	link.IsLink = true
	return ticket, a.add(ctx, id, link)
}

// StartSession signs a browser in as the caller. The session counts only with binding appended to its secret.
func (a Authenticator) StartSession(ctx context.Context, caller Caller, binding string) (Ticket, error) {
	id := newSessionID()
	ticket := newTicket(id, caller, a.sessionLifetime())
	return ticket, a.add(ctx, id, a.describe(caller, ticket, binding))
}

// UseLink turns a link into a session, and says whose that is. Of several uses at once, on any gateways, the store takes one.
func (a Authenticator) UseLink(ctx context.Context, code, binding string) (Caller, Ticket, error) {
	link, version, err := a.find(ctx, code)
	if err != nil {
		return Caller{}, Ticket{}, err
	}
	if !link.GetIsLink() {
		return Caller{}, Ticket{}, errNoLink
	}
	id := sessionID(code)
	caller := callerOf(link, id)
	ticket := newTicket(id, caller, a.sessionLifetime())
	stored, err := a.Sessions.Put(ctx, id, version, a.describe(caller, ticket, binding))
	if err == nil && !stored {
		err = errNoLink
	}
	return caller, ticket, err
}

// EndSession signs out the browser that is calling, if one is.
func (a Authenticator) EndSession(ctx context.Context, caller Caller) error {
	if caller.SessionID == "" {
		return nil
	}
	return a.Sessions.Remove(ctx, caller.SessionID)
}

func (a Authenticator) verifySession(ctx context.Context, secret string) (Caller, error) {
	session, _, err := a.find(ctx, secret)
	if err != nil {
		return Caller{}, err
	}
	if session == nil || session.GetIsLink() {
		return Caller{}, errNoSession
	}
	return callerOf(session, sessionID(secret)), nil
}

// find gives the link or session that a secret opens. That is nil if it has ended, or the credential that it came from has.
func (a Authenticator) find(ctx context.Context, secret string) (*storev1.Session, uint64, error) {
	id := sessionID(secret)
	if id == "" {
		return nil, 0, nil
	}
	session, version, err := a.Sessions.Get(ctx, id)
	if err != nil {
		return nil, 0, err
	}
	hash := sha256.Sum256([]byte(secret))
	isOpen := hmac.Equal(hash[:], session.GetSha256()) && time.Now().Before(session.GetExpireTime().AsTime())
	if !isOpen || !hmac.Equal(session.GetSettingHmac(), a.settingHMAC(session.GetCredential(), secret)) {
		return nil, 0, nil
	}
	if session.GetCredential() == pb.Credential_CREDENTIAL_TOKEN {
		token, err := a.Tokens.Store.Get(ctx, session.GetTokenId())
		if token == nil || err != nil {
			return nil, 0, err
		}
	}
	return session, version, nil
}

// settingHMAC stands for the setting by which this gateway takes a kind of credential, so that a change of it ends the sessions.
func (a Authenticator) settingHMAC(credential pb.Credential, secret string) []byte {
	mac := hmac.New(sha256.New, []byte(secret))
	switch {
	case credential == pb.Credential_CREDENTIAL_OPERATOR_TOKEN:
		mac.Write([]byte(a.OperatorToken))
	case credential == pb.Credential_CREDENTIAL_OIDC && a.Issuer != nil:
		mac.Write([]byte(a.Issuer.URL))
	default:
		return nil
	}
	return mac.Sum(nil)
}

func (a Authenticator) add(ctx context.Context, id string, session *storev1.Session) error {
	_, err := a.Sessions.Put(ctx, id, 0, session) // nothing is stored under a new id of 80 random bits
	return err
}

func (a Authenticator) sessionLifetime() time.Duration {
	return cmp.Or(a.SessionLifetime, DefaultSessionLifetime)
}

func newSessionID() string { return strings.ToLower(rand.Text()[:16]) }

// sessionID is empty for a secret of the wrong form.
func sessionID(secret string) string {
	match := sessionForm.FindStringSubmatch(secret)
	if match == nil {
		return ""
	}
	return match[1]
}

// newTicket never outlasts the caller's token.
func newTicket(id string, caller Caller, lifetime time.Duration) Ticket {
	ticket := Ticket{Secret: id + "_" + rand.Text(), Expiry: time.Now().Add(lifetime)}
	end := caller.CredentialExpiry()
	if !end.IsZero() && end.Before(ticket.Expiry) {
		ticket.Expiry = end
	}
	return ticket
}

// describe gives the stored form of a caller's ticket.
func (a Authenticator) describe(caller Caller, ticket Ticket, binding string) *storev1.Session {
	secret := ticket.Secret + binding
	hash := sha256.Sum256([]byte(secret))
	session := &storev1.Session{
		Sha256:      hash[:],
		ExpireTime:  timestamppb.New(ticket.Expiry),
		Name:        caller.Name,
		Actor:       caller.Actor,
		Tenant:      caller.Tenant,
		Roles:       caller.Roles,
		Credential:  caller.Credential,
		TokenId:     caller.TokenID,
		SettingHmac: a.settingHMAC(caller.Credential, secret),
	}
	if end := caller.CredentialExpiry(); !end.IsZero() {
		session.CredentialExpireTime = timestamppb.New(end)
	}
	return session
}

// callerOf is the inverse of describe.
func callerOf(session *storev1.Session, id string) Caller {
	caller := Caller{
		Name:       session.GetName(),
		Actor:      session.GetActor(),
		Tenant:     session.GetTenant(),
		Roles:      session.GetRoles(),
		Credential: session.GetCredential(),
		TokenID:    session.GetTokenId(),
		SessionID:  id,
	}
	var end time.Time
	if session.GetCredentialExpireTime() != nil {
		end = session.GetCredentialExpireTime().AsTime()
	}
	switch caller.Credential {
	case pb.Credential_CREDENTIAL_SOCKET, pb.Credential_CREDENTIAL_OPERATOR_TOKEN:
		caller.Operator = true
	case pb.Credential_CREDENTIAL_OIDC:
		caller.Expiry = end
	default:
		caller.StoredExpiry = end
	}
	return caller
}
