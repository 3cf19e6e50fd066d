package access

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
)

// A secret holds its token's id, and 130 random bits: too many to guess, so a plain hash protects it.
var secretForm = regexp.MustCompile(`^gl_([a-z2-7]{8})_[A-Z2-7]{26}$`)

// IsStored reports whether a secret has the form of one that Tokens made.
func IsStored(secret string) bool { return secretForm.MatchString(secret) }

// Tokens are the bearer tokens. Each use reads the store, so a revocation holds at once on every gateway.
type Tokens struct{ Bus *bus.Bus }

// Create gives a token its id, stores it, and returns its secret.
func (t Tokens) Create(ctx context.Context, token *pb.Token) (string, error) {
	token.Id = strings.ToLower(rand.Text()[:8])
	secret := "gl_" + token.GetId() + "_" + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	subject := bus.TokenSubject(token.GetId())
	_, err := t.Bus.Append(ctx, subject, subject, 0, &pb.StoredToken{Token: token, Sha256: hash[:]})
	return secret, err
}

func (t Tokens) read(ctx context.Context, subject string) (*pb.StoredToken, error) {
	message, err := t.Bus.Tokens.GetLastMsgForSubject(ctx, subject)
	if err != nil {
		return nil, err
	}
	stored := new(pb.StoredToken)
	return stored, t.Bus.Decode(ctx, message.Data, stored)
}

// List returns the tokens that a caller sees, oldest first.
func (t Tokens) List(ctx context.Context, caller Caller) (all []*pb.Token, err error) {
	subjects, err := t.Bus.Subjects(ctx, t.Bus.Tokens, bus.TokenSubject("*"))
	for _, subject := range subjects {
		stored, err := t.read(ctx, subject)
		if errors.Is(err, bus.ErrNotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		token := stored.GetToken()
		if token != nil && caller.Sees(token.GetTenant()) {
			all = append(all, token)
		}
	}
	slices.SortFunc(all, func(a, b *pb.Token) int { return a.GetCreateTime().AsTime().Compare(b.GetCreateTime().AsTime()) })
	return all, err
}

// Revoke removes a token that a caller sees.
func (t Tokens) Revoke(ctx context.Context, caller Caller, id string) (*pb.Token, error) {
	stored, err := t.read(ctx, bus.TokenSubject(id))
	if errors.Is(err, bus.ErrNotFound) || err == nil && !caller.Sees(stored.GetToken().GetTenant()) {
		return nil, status.Error(codes.NotFound, "there is no token with that id; `greenlight token list` shows them")
	}
	if err != nil {
		return nil, err
	}
	return stored.GetToken(), t.Bus.Tokens.Purge(ctx, jetstream.WithPurgeSubject(bus.TokenSubject(id)))
}

func (t Tokens) verify(ctx context.Context, secret string) (Caller, error) {
	var stored *pb.StoredToken
	if match := secretForm.FindStringSubmatch(secret); match != nil {
		var err error
		stored, err = t.read(ctx, bus.TokenSubject(match[1]))
		if err != nil && !errors.Is(err, bus.ErrNotFound) {
			return Caller{}, err
		}
	}
	token, hash := stored.GetToken(), sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(hash[:], stored.GetSha256()) != 1 {
		return Caller{}, unauthenticated("the gateway does not know that token, or it was revoked; " +
			"an admin makes one with `greenlight token create`")
	}
	if end := token.GetExpireTime(); end != nil && !time.Now().Before(end.AsTime()) {
		return Caller{}, unauthenticated("the token expired at %s", end.AsTime().Format(time.RFC3339))
	}
	return Caller{
		Name:   token.GetName(),
		Actor:  token.GetName() + " via token " + token.GetId(),
		Tenant: token.GetTenant(),
		Roles:  token.GetRoles(),
	}, nil
}
