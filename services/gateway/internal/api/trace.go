package api

import (
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/telemetry"
)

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
