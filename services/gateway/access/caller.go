// Package access tells who is calling the gateway: the operator, the holder of a stored token, or an OIDC user.
// Any of them may be at a browser, whose session stands for the credential that it was made from.
package access

import (
	"cmp"
	"context"
	"crypto/subtle"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
)

// DefaultTenant is the operator's own, and that of any caller who is given no other.
const DefaultTenant = "default"

// A Caller is someone who has shown who they are.
type Caller struct {
	// Name is the same however one person gets in, and Actor adds how they did.
	Name, Actor string
	// User is the name that the operator goes by, on their own word.
	User   string
	Tenant string
	Roles  []pb.Role
	// Groups are the values of an OIDC token's roles claim, whether or not they give a role.
	Groups []string
	// Operator is above tenants and roles.
	Operator bool
	// Credential is what they showed.
	Credential pb.Credential
	// StoredExpiry is when a stored token ends, if it does.
	StoredExpiry time.Time
	// TokenID is set for a stored token, and Expiry for an OIDC token. By them, work that starts later ends with the token.
	TokenID string
	Expiry  time.Time
	// SessionID is set for someone at a browser.
	SessionID string
}

// CredentialExpiry is when what they showed ends. Zero is never.
func (c Caller) CredentialExpiry() time.Time { return cmp.Or(c.StoredExpiry, c.Expiry) }

type callerKey struct{}

// WithCaller gives the context of a call that has been authorised.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// CallerOf gives who is calling. Outside a call that is someone with no tenant and no role.
func CallerOf(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// Has reports whether the caller may do what a role allows.
func (c Caller) Has(role pb.Role) bool {
	if c.Operator || slices.Contains(c.Roles, role) || slices.Contains(c.Roles, pb.Role_ROLE_ADMIN) {
		return true
	}
	// Every role includes the viewer's.
	return role == pb.Role_ROLE_VIEWER && len(c.Roles) > 0
}

// Person is the name in Actor.
func (c Caller) Person() string { return cmp.Or(c.User, c.Name) }

// Sees reports whether what belongs to a tenant exists for the caller.
func (c Caller) Sees(tenant string) bool { return c.Operator || c.Tenant == tenant }

// Submitted reports whether a run is the caller's own.
func (c Caller) Submitted(run *pb.Run) bool { return strings.EqualFold(c.Name, run.GetSubmitter()) }

// RoleName is a role as people write it, such as "viewer".
func RoleName(role pb.Role) string { return runs.Word(role, "ROLE_") }

// ParseRole is the inverse of RoleName.
func ParseRole(name string) (pb.Role, error) {
	key := "ROLE_" + strings.ToUpper(strings.TrimSpace(name))
	role := pb.Role(pb.Role_value[key])
	if role != pb.Role_ROLE_UNSPECIFIED {
		return role, nil
	}
	return 0, fmt.Errorf("%q is no role; they are viewer, submitter, approver and admin", name)
}

// An Authenticator tells who a caller is.
type Authenticator struct {
	// OperatorToken, if any, makes its holder the operator.
	OperatorToken string
	Tokens        Tokens
	// Issuer is nil unless OIDC is set up.
	Issuer   *Issuer
	Sessions SessionStore
	// SessionLifetime is how long a browser stays signed in. Zero is DefaultSessionLifetime.
	SessionLifetime time.Duration
}

func unauthenticated(format string, args ...any) error {
	return status.Errorf(codes.Unauthenticated, format, args...)
}

// network names the kind of connection that a call came by.
func network(ctx context.Context) string {
	from, known := peer.FromContext(ctx)
	if !known {
		return ""
	}
	return from.LocalAddr.Network()
}

// FromPage reports whether a call came by a way that a page's server uses: in memory, or over the Unix socket.
func FromPage(ctx context.Context) bool { return network(ctx) == "bufconn" || network(ctx) == "unix" }

// Identify gives the caller of an RPC. A page calls in the name of a session.
// Otherwise whoever can open the Unix socket is the operator, and anyone else needs a token.
func (a Authenticator) Identify(ctx context.Context) (Caller, error) {
	sessions := metadata.ValueFromIncomingContext(ctx, SessionHeader)
	if len(sessions) > 0 && FromPage(ctx) {
		return a.verifySession(ctx, sessions[0])
	}
	if network(ctx) == "unix" {
		return operator(ctx, pb.Credential_CREDENTIAL_SOCKET), nil
	}
	given, _ := auth.AuthFromMD(ctx, "bearer")
	return a.VerifyToken(ctx, given)
}

// VerifyToken gives the holder of a bearer token of any kind.
func (a Authenticator) VerifyToken(ctx context.Context, given string) (Caller, error) {
	given = strings.TrimSpace(given)
	switch {
	case given == "":
		return Caller{}, unauthenticated("the gateway needs a token: set GREENLIGHT_TOKEN, or send `authorization: Bearer <token>`. " +
			"An admin makes one with `greenlight token create`.")
	case subtle.ConstantTimeCompare([]byte(given), []byte(a.OperatorToken)) == 1:
		return operator(ctx, pb.Credential_CREDENTIAL_OPERATOR_TOKEN), nil
	case a.Issuer != nil && strings.Count(given, ".") == 2:
		return a.Issuer.verify(ctx, given)
	}
	return a.Tokens.verify(ctx, given)
}

var userName = regexp.MustCompile(`^[\w.+-][\w.+@-]{0,99}$`)

// operator is the caller who came in by the socket, or with the operator's token.
func operator(ctx context.Context, credential pb.Credential) Caller {
	method := runs.Words(credential, "CREDENTIAL_")
	caller := Caller{Name: runs.Operator, Actor: method, Tenant: DefaultTenant, Operator: true, Credential: credential}
	names := metadata.ValueFromIncomingContext(ctx, "greenlight-user")
	if len(names) > 0 && userName.MatchString(names[0]) {
		caller.User, caller.Actor = names[0], names[0]+" via "+method
	}
	return caller
}
