package gateway

import (
	"bufio"
	"cmp"
	"context"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
)

// CreateToken implements AdminService.
func (g *Gateway) CreateToken(ctx context.Context, request *pb.CreateTokenRequest) (*pb.CreateTokenResponse, error) {
	caller := callerOf(ctx)
	token := &pb.Token{
		Name:       request.GetName(),
		Tenant:     cmp.Or(request.GetTenant(), caller.Tenant),
		Roles:      request.GetRoles(),
		CreateTime: timestamppb.Now(),
		Creator:    caller.Actor,
	}
	if !caller.Sees(token.GetTenant()) {
		return nil, refuse(pb.ErrorReason_ERROR_REASON_ROLE, "only the operator makes tokens for another tenant").Err()
	}
	if lifetime := request.GetLifetime().AsDuration(); lifetime > 0 {
		token.ExpireTime = timestamppb.New(time.Now().Add(lifetime))
	}
	secret, err := g.auth.Tokens.Create(ctx, token)
	if err == nil {
		g.Log.Info("token made", "id", token.GetId(), "name", token.GetName(), "tenant", token.GetTenant(), "by", caller.Actor)
	}
	return &pb.CreateTokenResponse{Token: token, Secret: secret}, err
}

// ListTokens implements AdminService.
func (g *Gateway) ListTokens(ctx context.Context, _ *pb.ListTokensRequest) (*pb.ListTokensResponse, error) {
	tokens, err := g.auth.Tokens.List(ctx, callerOf(ctx))
	return &pb.ListTokensResponse{Tokens: tokens}, err
}

// RevokeToken implements AdminService.
func (g *Gateway) RevokeToken(ctx context.Context, request *pb.RevokeTokenRequest) (*pb.RevokeTokenResponse, error) {
	token, err := g.auth.Tokens.Revoke(ctx, callerOf(ctx), request.GetTokenId())
	if err == nil {
		g.Log.Info("token revoked", "id", token.GetId(), "by", callerOf(ctx).Actor)
	}
	return &pb.RevokeTokenResponse{Token: token}, err
}

// backupPartSize is how many bytes of a backup are gathered for one message.
const backupPartSize = 256 << 10

// Backup implements AdminService.
func (g *Gateway) Backup(request *pb.BackupRequest, stream pb.AdminService_BackupServer) error {
	send := sender(func(part []byte) error { return stream.Send(&pb.BackupResponse{Data: part}) })
	parts := bufio.NewWriterSize(send, backupPartSize)
	backup := g.Bus.BackupForOldClient
	if request.GetAnyFormat() {
		backup = g.Bus.Backup
	}
	if err := backup(stream.Context(), parts); err != nil {
		return err
	}
	return parts.Flush()
}
