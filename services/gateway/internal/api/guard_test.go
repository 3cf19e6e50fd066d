package api

import (
	"context"
	"log/slog"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/services/gateway/access"
)

func TestAPanicFailsItsCallAlone(t *testing.T) {
	g := Guard{Callers: access.Authenticator{}, Log: slog.New(slog.DiscardHandler)}
	overSocket := peer.NewContext(t.Context(), &peer.Peer{LocalAddr: &net.UnixAddr{Net: "unix"}})
	method := &grpc.UnaryServerInfo{FullMethod: pb.RunService_ListRuns_FullMethodName}
	_, err := g.interceptCall(overSocket, &pb.ListRunsRequest{}, method, func(context.Context, any) (any, error) { panic("out of luck") })
	require.Equal(t, codes.Internal, status.Code(err))
	require.ErrorContains(t, err, "met a bug")
}
