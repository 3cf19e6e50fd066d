package api

import (
	"context"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/greenlight/greenlight/internal/telemetry"
	"github.com/greenlight/greenlight/services/gateway/access"
)

var errPanicked = status.Error(codes.Internal, "the call met a bug in Greenlight, and the gateway's log has the details")

func (g Guard) interceptCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (_ any, err error) {
	method := info.FullMethod
	if isPublic(method) {
		return handle(ctx, request)
	}
	defer telemetry.Recover(g.Log.With("method", method), func() { err = errPanicked })
	started := time.Now()
	caller, err := g.authorize(ctx, method)
	if err != nil {
		return nil, asStatus(ctx, err)
	}
	ctx = access.WithCaller(ctx, caller)
	if err := g.checkRequest(ctx, method, request); err != nil {
		return nil, asStatus(ctx, err)
	}
	response, err := handle(ctx, request)
	if err != nil {
		return nil, asStatus(ctx, err)
	}
	traceCall(ctx, method, started, response)
	return response, nil
}

func (g Guard) interceptStream(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	ctx, method := stream.Context(), info.FullMethod
	if isPublic(method) {
		return handle(service, stream)
	}
	defer telemetry.Recover(g.Log.With("method", method), func() { err = errPanicked })
	caller, err := g.authorize(ctx, method)
	if err != nil {
		return asStatus(ctx, err)
	}
	guarded := guardedStream{ServerStream: stream, guard: g, ctx: access.WithCaller(ctx, caller), method: method}
	return asStatus(ctx, handle(service, guarded))
}

// A guardedStream takes and gives nothing more once its caller's token has ended.
type guardedStream struct {
	grpc.ServerStream
	guard  Guard
	ctx    context.Context
	method string
}

func (s guardedStream) Context() context.Context { return s.ctx }

func (s guardedStream) RecvMsg(request any) error {
	if err := s.ServerStream.RecvMsg(request); err != nil {
		return err
	}
	if _, err := s.guard.Callers.Identify(s.ctx); err != nil {
		return err
	}
	return s.guard.checkRequest(s.ctx, s.method, request)
}

func (s guardedStream) SendMsg(response any) error {
	if _, err := s.guard.Callers.Identify(s.ctx); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(response)
}
