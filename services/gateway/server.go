package gateway

import (
	"context"
	"crypto/subtle"
	"errors"
	"regexp"
	"strings"
	"time"

	"buf.build/go/protovalidate"
	"github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/auth"
	validation "github.com/grpc-ecosystem/go-grpc-middleware/v2/interceptors/protovalidate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/services/gateway/machine"
)

// Server returns a gRPC server for the gateway, with reflection and health.
// Callers on a Unix socket are trusted; any other must present the token.
func (g *Gateway) Server(token string) *grpc.Server {
	admit := func(ctx context.Context) (context.Context, error) { return ctx, authenticate(ctx, token) }
	server := grpc.NewServer(
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: 10 * time.Second}),
		grpc.ChainUnaryInterceptor(auth.UnaryServerInterceptor(admit), validation.UnaryServerInterceptor(protovalidate.GlobalValidator),
			func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
				response, err := handle(ctx, request)
				return response, asStatus(ctx, err)
			}),
		grpc.ChainStreamInterceptor(auth.StreamServerInterceptor(admit), validation.StreamServerInterceptor(protovalidate.GlobalValidator),
			func(service any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
				return asStatus(stream.Context(), handle(service, stream))
			}))
	pb.RegisterRunServiceServer(server, g)
	checker := health.NewServer()
	checker.SetServingStatus(pb.RunService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, checker)
	reflection.Register(server)
	return server
}

var userName = regexp.MustCompile(`^[\w.+-][\w.+@-]{0,99}$`)

// actor names the caller in a decision. The name is the caller's own word; the door is not.
func actor(ctx context.Context) string {
	if names := metadata.ValueFromIncomingContext(ctx, "greenlight-user"); len(names) > 0 && userName.MatchString(names[0]) {
		return names[0] + " via " + door(ctx)
	}
	return door(ctx)
}

func door(ctx context.Context) string {
	if caller, known := peer.FromContext(ctx); known && caller.LocalAddr.Network() == "unix" {
		return "socket"
	}
	return "token"
}

func authenticate(ctx context.Context, token string) error {
	method, _ := grpc.Method(ctx)
	if door(ctx) == "socket" || strings.HasPrefix(method, "/grpc.health.") || strings.HasPrefix(method, "/grpc.reflection.") {
		return nil
	}
	given, err := auth.AuthFromMD(ctx, "bearer")
	if err != nil || token == "" || subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1 {
		return status.Error(codes.Unauthenticated, "the gateway needs its token: set GREENLIGHT_TOKEN, or send `authorization: Bearer <token>`")
	}
	return nil
}

// asStatus gives each error its code. What has none comes from the store, and may pass.
func asStatus(ctx context.Context, err error) error {
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	_, refused := errors.AsType[*machine.StateError](err)
	switch {
	case refused || errors.Is(err, bus.ErrNewerFormat):
		return status.Error(codes.FailedPrecondition, err.Error())
	case ctx.Err() != nil:
		return status.FromContextError(ctx.Err()).Err()
	case err == bus.ErrNotFound: //nolint:errorlint // a missing blob wraps it, and is no missing run
		return status.Error(codes.NotFound, "there is no run with that id")
	}
	return status.Error(codes.Unavailable, err.Error())
}
