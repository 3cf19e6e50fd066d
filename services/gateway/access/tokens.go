package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"regexp"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// A secret holds its token's id, and 130 random bits: too many to guess, so a plain hash protects it.
var secretForm = regexp.MustCompile(`^gl_([a-z2-7]{8})_[A-Z2-7]{26}$`)

// IsStored reports whether a secret has the form of one that Tokens made.
func IsStored(secret string) bool { return secretForm.MatchString(secret) }

// A TokenStore keeps the hashes of tokens.
type TokenStore interface {
	Add(context.Context, *pb.StoredToken) error
	// Get gives nil if there is no token with that id.
	Get(ctx context.Context, id string) (*pb.StoredToken, error)
	All(context.Context) ([]*pb.Token, error)
	Remove(ctx context.Context, id string) error
}

// Tokens are the bearer tokens. Each use reads the store, so a revocation holds at once on every gateway.
type Tokens struct{ Store TokenStore }

// Create gives a token its id, stores it, and returns its secret.
func (t Tokens) Create(ctx context.Context, token *pb.Token) (string, error) {
	token.Id = strings.ToLower(rand.Text()[:8])
	secret := "gl_" + token.GetId() + "_" + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	return secret, t.Store.Add(ctx, &pb.StoredToken{Token: token, Sha256: hash[:]})
}

// List returns the tokens that a caller sees, oldest first.
func (t Tokens) List(ctx context.Context, caller Caller) ([]*pb.Token, error) {
	all, err := t.Store.All(ctx)
	if err != nil {
		return nil, err
	}
	seen := slices.DeleteFunc(all, func(token *pb.Token) bool { return !caller.Sees(token.GetTenant()) })
	slices.SortFunc(seen, func(a, b *pb.Token) int { return a.GetCreateTime().AsTime().Compare(b.GetCreateTime().AsTime()) })
	return seen, nil
}

// Revoke removes a token that a caller sees.
func (t Tokens) Revoke(ctx context.Context, caller Caller, id string) (*pb.Token, error) {
	stored, err := t.Store.Get(ctx, id)
	if err != nil {
		return nil, err
	}
	token := stored.GetToken()
	if token == nil || !caller.Sees(token.GetTenant()) {
		return nil, status.Error(codes.NotFound, "there is no token with that id; `greenlight token list` shows them")
	}
	return token, t.Store.Remove(ctx, id)
}

var errUnknownToken = unauthenticated("the gateway does not know that token, or it was revoked; " +
	"an admin makes one with `greenlight token create`")

func (t Tokens) verify(ctx context.Context, secret string) (Caller, error) {
	match := secretForm.FindStringSubmatch(secret)
	if match == nil {
		return Caller{}, errUnknownToken
	}
	stored, err := t.Store.Get(ctx, match[1])
	if err != nil {
		return Caller{}, err
	}
	hash := sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(hash[:], stored.GetSha256()) != 1 {
		return Caller{}, errUnknownToken
	}
	token := stored.GetToken()
	end := token.GetExpireTime()
	if end != nil && !time.Now().Before(end.AsTime()) {
		return Caller{}, unauthenticated("the token expired at %s; an admin makes a new one with `greenlight token create %s`",
			end.AsTime().Format(time.RFC3339), token.GetName())
	}
	caller := Caller{
		Name:       token.GetName(),
		Actor:      token.GetName() + " via token " + token.GetId(),
		Tenant:     token.GetTenant(),
		Roles:      token.GetRoles(),
		Credential: pb.Credential_CREDENTIAL_TOKEN,
		TokenID:    token.GetId(),
	}
	if end != nil {
		caller.StoredExpiry = end.AsTime()
	}
	return caller, nil
}
