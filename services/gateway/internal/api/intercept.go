package api

import (
	"context"
	"errors"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/telemetry"
	"github.com/greenlight/greenlight/services/gateway/access"
	"github.com/greenlight/greenlight/services/gateway/internal/machine"
	"github.com/greenlight/greenlight/services/gateway/internal/refusal"
	"github.com/greenlight/greenlight/services/gateway/internal/store"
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

// asStatus gives each error its code. What has none comes from the store, and may pass.
func asStatus(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	given, hasCode := status.FromError(err)
	_, wrongState := errors.AsType[*machine.StateError](err)
	switch {
	case bus.Full(err):
		const text = "a disk of the server is full: %s. Try again when the operator has made room, as with `greenlight clean`."
		return refusal.New(pb.ErrorReason_ERROR_REASON_STORAGE_FULL, text, given.Message())
	case ctx.Err() != nil: // whatever failed, failed because of this
		return status.FromContextError(ctx.Err()).Err()
	case hasCode:
		return err
	case wrongState || errors.Is(err, bus.ErrNewerFormat):
		return status.Error(codes.FailedPrecondition, err.Error())
	case err == store.ErrNotFound: //nolint:errorlint // a missing blob wraps it, and is no missing run
		return status.Error(codes.NotFound, "there is no run with that id; `greenlight list` shows those that you can see")
	}
	return status.Error(codes.Unavailable, err.Error())
}

// traceCall puts a call that has changed a run into that run's trace, with a link to the caller's own.
func traceCall(ctx context.Context, method string, started time.Time, response any) {
	answer, hasRun := response.(interface{ GetRun() *pb.Run })
	onlyReads := rules[method].role == pb.Role_ROLE_VIEWER
	if !hasRun || onlyReads {
		return
	}
	parent := strings.Join(metadata.ValueFromIncomingContext(ctx, "traceparent"), "")
	callersTrace := propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent})
	id := answer.GetRun().GetId()
	name := strings.TrimPrefix(method, "/")
	_, span := telemetry.Start(telemetry.InRun(ctx, id), telemetry.CallSpan.Of(name),
		trace.WithSpanKind(trace.SpanKindServer),
		trace.WithTimestamp(started),
		trace.WithLinks(trace.LinkFromContext(callersTrace)),
		trace.WithAttributes(
			attribute.String("rpc.system.name", "grpc"),
			attribute.String("rpc.method", name),
			attribute.String("greenlight.run.id", id),
		),
	)
	span.End()
}
