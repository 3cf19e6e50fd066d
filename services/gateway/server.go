package gateway

import (
	"context"
	"errors"
	"strings"
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/telemetry"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
)

// Limits on a client's connection.
const (
	minPingInterval  = 10 * time.Second
	handshakeTimeout = 20 * time.Second
	maxHeaderBytes   = 64 << 10
	maxStreams       = 1000
)

// Server returns a gRPC server for the gateway, with reflection and health.
func (g *Gateway) Server(options ...grpc.ServerOption) *grpc.Server {
	options = append(options,
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: minPingInterval}),
		grpc.ConnectionTimeout(handshakeTimeout),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxConcurrentStreams(maxStreams),
		grpc.UnaryInterceptor(g.guardCall),
		grpc.StreamInterceptor(g.guardStream),
	)
	server := grpc.NewServer(options...)
	pb.RegisterRunServiceServer(server, g)
	pb.RegisterAdminServiceServer(server, g)
	g.health.SetServingStatus(pb.RunService_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	grpc_health_v1.RegisterHealthServer(server, g.health)
	reflection.Register(server)
	return server
}

// SetHealth sets what the health service answers.
func (g *Gateway) SetHealth(well bool) {
	if well {
		g.health.Resume()
	} else {
		g.health.Shutdown()
	}
}

// open reports whether a method needs no credentials. These tell nothing of any run.
func open(method string) bool {
	return strings.HasPrefix(method, "/grpc.health.") || strings.HasPrefix(method, "/grpc.reflection.")
}

var errPanicked = status.Error(codes.Internal, "the call met a bug in Greenlight, and the gateway's log has the details")

func (g *Gateway) guardCall(
	ctx context.Context,
	request any,
	info *grpc.UnaryServerInfo,
	handle grpc.UnaryHandler,
) (response any, err error) {
	if open(info.FullMethod) {
		return handle(ctx, request)
	}
	defer telemetry.Recover(g.Log.With("method", info.FullMethod), func() { response, err = nil, errPanicked })
	started := time.Now()
	ctx, err = g.authorize(ctx, info.FullMethod)
	if err != nil {
		return nil, asStatus(ctx, err)
	}
	if err := g.checkRequest(ctx, info.FullMethod, request); err != nil {
		return nil, asStatus(ctx, err)
	}
	response, err = handle(ctx, request)
	if err != nil {
		return response, asStatus(ctx, err)
	}
	traceCall(ctx, info.FullMethod, started, response)
	return response, nil
}

func (g *Gateway) guardStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	if open(info.FullMethod) {
		return handle(service, stream)
	}
	defer telemetry.Recover(g.Log.With("method", info.FullMethod), func() { err = errPanicked })
	ctx, err := g.authorize(stream.Context(), info.FullMethod)
	if err != nil {
		return asStatus(ctx, err)
	}
	err = handle(service, guardedStream{ServerStream: stream, gateway: g, ctx: ctx, method: info.FullMethod})
	return asStatus(ctx, err)
}

// A guardedStream takes and gives nothing more once its caller's token has ended.
type guardedStream struct {
	grpc.ServerStream
	gateway *Gateway
	ctx     context.Context
	method  string
}

func (s guardedStream) Context() context.Context { return s.ctx }

func (s guardedStream) RecvMsg(request any) error {
	if err := s.ServerStream.RecvMsg(request); err != nil {
		return err
	}
	if _, err := s.gateway.auth.Identify(s.ctx); err != nil {
		return err
	}
	return s.gateway.checkRequest(s.ctx, s.method, request)
}

func (s guardedStream) SendMsg(response any) error {
	if _, err := s.gateway.auth.Identify(s.ctx); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(response)
}

func invalid(err error) error { return status.Error(codes.InvalidArgument, err.Error()) }

// refuse makes an error whose reason a program can read.
func refuse(reason pb.ErrorReason, format string, args ...any) *status.Status {
	code := codes.ResourceExhausted
	if reason == pb.ErrorReason_ERROR_REASON_ROLE ||
		reason == pb.ErrorReason_ERROR_REASON_OWN_RUN ||
		reason == pb.ErrorReason_ERROR_REASON_POLICY {
		code = codes.PermissionDenied
	}
	refusal, _ := status.Newf(code, format, args...).WithDetails(&errdetails.ErrorInfo{Domain: "greenlight", Reason: reason.String()})
	return refusal
}

// asStatus gives each error its code. What has none comes from the store, and may pass.
func asStatus(ctx context.Context, err error) error {
	given, isStatus := status.FromError(err)
	_, refused := errors.AsType[*machine.StateError](err)
	switch {
	case bus.Full(err):
		return refuse(pb.ErrorReason_ERROR_REASON_STORAGE_FULL, "a disk of the server is full: %s", given.Message()).Err()
	case err != nil && ctx.Err() != nil: // whatever failed, failed because of this
		return status.FromContextError(ctx.Err()).Err()
	case isStatus:
		return err
	case refused || errors.Is(err, bus.ErrNewerFormat):
		return status.Error(codes.FailedPrecondition, err.Error())
	case err == bus.ErrNotFound: //nolint:errorlint // a missing blob wraps it, and is no missing run
		return status.Error(codes.NotFound, "there is no run with that id")
	}
	return status.Error(codes.Unavailable, err.Error())
}
