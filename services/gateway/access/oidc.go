package access

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// An Issuer is an OpenID Connect provider whose tokens the gateway takes.
type Issuer struct {
	URL, Audience string
	// The claims that hold a user's name, tenant and roles. A dot leads into an object.
	// With no TenantClaim, all are in the default tenant.
	NameClaim, TenantClaim, RolesClaim string
	// Roles, if there are any, are what the values of RolesClaim give. Otherwise those are the roles' own names.
	Roles map[string][]pb.Role
	// Client has an id if people can sign in to the review page there.
	Client Client

	provider atomic.Pointer[oidc.Provider]
}

var issuerClient = &http.Client{Timeout: 10 * time.Second}

// discover waits for the first caller, so that an issuer that is down stops no gateway from starting.
func (i *Issuer) discover(ctx context.Context) (*oidc.Provider, error) {
	if i.provider.Load() == nil {
		provider, err := oidc.NewProvider(oidc.ClientContext(ctx, issuerClient), i.URL)
		if err != nil {
			return nil, status.Errorf(codes.Unavailable, "the gateway cannot use its OIDC issuer: %.300v", err)
		}
		i.provider.Store(provider)
	}
	return i.provider.Load(), nil
}

var (
	tenantForm = regexp.MustCompile(`^[a-z0-9_-]{1,63}$`)
	// nameForm keeps a name to one word wherever it is shown, a commit's trailer included.
	nameForm = regexp.MustCompile(`^[^\pC\pZ]+$`)
)

const maxNameBytes = 255

func refusedToken(err error) error {
	return unauthenticated("the OIDC token is refused: %.300v. Sign in again for a new one, and try it with `greenlight whoami`.", err)
}

func (i *Issuer) verify(ctx context.Context, raw string) (Caller, error) {
	token, err := i.parse(ctx, raw, i.Audience)
	if err != nil {
		return Caller{}, err
	}
	return i.callerFor(token)
}

// parse checks a token's signature, issuer, audience and expiry.
func (i *Issuer) parse(ctx context.Context, raw, audience string) (*oidc.IDToken, error) {
	provider, err := i.discover(ctx)
	if err != nil {
		return nil, err
	}
	token, err := provider.Verifier(&oidc.Config{ClientID: audience}).Verify(ctx, raw) // the provider keeps the keys
	if err != nil {
		return nil, refusedToken(err)
	}
	return token, nil
}

func (i *Issuer) callerFor(token *oidc.IDToken) (Caller, error) {
	var claims map[string]any
	if err := token.Claims(&claims); err != nil {
		return Caller{}, refusedToken(err)
	}
	caller, err := i.callerIn(claims)
	if err != nil {
		const advice = "%s. Ask whoever runs the identity provider, or an admin for a token from `greenlight token create`."
		return Caller{}, unauthenticated(advice, status.Convert(err).Message())
	}
	caller.Credential, caller.Expiry = pb.Credential_CREDENTIAL_OIDC, token.Expiry
	return caller, nil
}

func (i *Issuer) callerIn(claims map[string]any) (Caller, error) {
	names := values(claims, i.NameClaim)
	tenants := []string{DefaultTenant}
	if i.TenantClaim != "" {
		tenants = values(claims, i.TenantClaim)
	}
	switch {
	case len(names) != 1 || len(names[0]) > maxNameBytes || !nameForm.MatchString(names[0]):
		return Caller{}, unauthenticated("the OIDC token's claim %q must be a name with no spaces", i.NameClaim)
	case i.NameClaim == "email" && fmt.Sprint(claims["email_verified"]) == "false":
		return Caller{}, unauthenticated("the OIDC token's email is not verified")
	case len(tenants) != 1 || !tenantForm.MatchString(tenants[0]):
		return Caller{}, unauthenticated("the OIDC token's claim %q must be one tenant, in lower-case letters, digits, _ and -",
			i.TenantClaim)
	}
	caller := Caller{Name: names[0], Actor: names[0] + " via OIDC", Tenant: tenants[0], Groups: values(claims, i.RolesClaim)}
	for _, value := range caller.Groups {
		caller.Roles = append(caller.Roles, i.rolesFor(value)...)
	}
	return caller, nil
}

// rolesFor gives what one value of the roles claim grants.
func (i *Issuer) rolesFor(value string) []pb.Role {
	if len(i.Roles) > 0 {
		return i.Roles[value]
	}
	role, err := ParseRole(value)
	if err != nil {
		return nil
	}
	return []pb.Role{role}
}

// values gives the strings of a claim. Its name is first taken whole, as some are URLs.
func values(claims map[string]any, name string) (all []string) {
	switch claim := claims[name].(type) {
	case string:
		return []string{claim}
	case []any:
		for _, item := range claim {
			if text, isText := item.(string); isText {
				all = append(all, text)
			}
		}
		return all
	}
	first, rest, _ := strings.Cut(name, ".")
	if inner, isObject := claims[first].(map[string]any); isObject {
		return values(inner, rest)
	}
	return nil
}
