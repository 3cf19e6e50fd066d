package api

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
)

// Tokens handles the calls about bearer tokens.
type Tokens struct {
	Tokens access.Tokens
	Log    *slog.Logger
}

// CreateToken implements AdminService.
func (t Tokens) CreateToken(ctx context.Context, request *pb.CreateTokenRequest) (*pb.CreateTokenResponse, error) {
	caller := access.CallerOf(ctx)
	token := &pb.Token{
		Name:       request.GetName(),
		Tenant:     cmp.Or(request.GetTenant(), caller.Tenant),
		Roles:      request.GetRoles(),
		CreateTime: timestamppb.Now(),
		Creator:    caller.Actor,
	}
	if !caller.Sees(token.GetTenant()) {
		return nil, refusal.New(pb.ErrorReason_ERROR_REASON_ROLE,
			"only the operator makes tokens for another tenant; ask them, or use `greenlight token create` without --tenant")
	}
	lifetime := request.GetLifetime().AsDuration()
	if lifetime > 0 {
		token.ExpireTime = timestamppb.New(time.Now().Add(lifetime))
	}
	secret, err := t.Tokens.Create(ctx, token)
	if err != nil {
		return nil, err
	}
	t.Log.Info("token made", "id", token.GetId(), "name", token.GetName(), "tenant", token.GetTenant(), "by", caller.Actor)
	return &pb.CreateTokenResponse{Token: token, Secret: secret}, nil
}

// ListTokens implements AdminService.
func (t Tokens) ListTokens(ctx context.Context, _ *pb.ListTokensRequest) (*pb.ListTokensResponse, error) {
	tokens, err := t.Tokens.List(ctx, access.CallerOf(ctx))
	return &pb.ListTokensResponse{Tokens: tokens}, err
}

// RevokeToken implements AdminService.
func (t Tokens) RevokeToken(ctx context.Context, request *pb.RevokeTokenRequest) (*pb.RevokeTokenResponse, error) {
	caller := access.CallerOf(ctx)
	token, err := t.Tokens.Revoke(ctx, caller, request.GetTokenId())
	if err != nil {
		return nil, err
	}
	t.Log.Info("token revoked", "id", token.GetId(), "by", caller.Actor)
	return &pb.RevokeTokenResponse{Token: token}, nil
}
