package api

import (
	"context"
	"strings"

	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
)

// Identity handles WhoAmI.
type Identity struct{ NoSelfApproval bool }

// WhoAmI implements RunService.
func (i Identity) WhoAmI(ctx context.Context, _ *pb.WhoAmIRequest) (*pb.WhoAmIResponse, error) {
	caller := access.CallerOf(ctx)
	response := &pb.WhoAmIResponse{
		Name:           caller.Name,
		Actor:          caller.Actor,
		Tenant:         caller.Tenant,
		Roles:          caller.Roles,
		Operator:       caller.Operator,
		Credential:     caller.Credential,
		TokenId:        caller.TokenID,
		Server:         strings.Join(metadata.ValueFromIncomingContext(ctx, ":authority"), ""),
		NoSelfApproval: i.NoSelfApproval,
	}
	expiry := caller.CredentialExpiry()
	if !expiry.IsZero() {
		response.ExpireTime = timestamppb.New(expiry)
	}
	return response, nil
}
