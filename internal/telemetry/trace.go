// Package telemetry holds the services' traces and metrics. Neither carries a task, a prompt, a command or a file.
package telemetry

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"golang.org/x/time/rate"
)

// Export sends spans where the standard OTEL_ variables say, if they name an endpoint. Call flush before exiting.
func Export(ctx context.Context, service, version string, log *slog.Logger) (flush func(), err error) {
	setting := func(name string) string {
		return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	var exporter sdk.SpanExporter
	switch {
	case setting("ENDPOINT") == "":
		return func() {}, nil
	case setting("PROTOCOL") == "grpc":
		exporter, err = otlptracegrpc.New(ctx)
	default:
		exporter, err = otlptracehttp.New(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("the OTEL_ variables: %w", err)
	}
	about, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", version)),
		resource.WithHost(),
		resource.WithFromEnv(),
	)
	if err != nil {
		log.Warn("some of OTEL_RESOURCE_ATTRIBUTES is left out", "error", err)
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(about), sdk.WithIDGenerator(ids{}))
	otel.SetTracerProvider(provider)
	seldom := rate.Sometimes{Interval: 10 * time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		seldom.Do(func() { log.Warn("cannot export traces", "error", err) })
	}))
	return func() {
		grace, stop := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
		defer stop()
		_ = provider.Shutdown(grace)
	}, nil
}

// rootOf makes the ids of a run's trace and root span from the run's own, so that every
// process knows them with nothing passed on or stored, even days later.
func rootOf(run string) trace.SpanContext {
	sum := sha256.Sum256([]byte(run))
	return trace.NewSpanContext(trace.SpanContextConfig{
		TraceID:    trace.TraceID(sum[:16]),
		SpanID:     trace.SpanID(sum[16:24]),
		TraceFlags: trace.FlagsSampled,
		Remote:     true,
	})
}

// ids gives the only span with no parent, a run's, the ids that its children have already named.
type ids struct{}

func (ids) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	root, _ := ctx.Value(rootKey{}).(trace.SpanContext)
	return root.TraceID(), root.SpanID()
}

func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:])
	return id
}

// InRun puts the spans that follow into a run's trace.
func InRun(ctx context.Context, run string) context.Context {
	root := rootOf(run)
	return trace.ContextWithSpanContext(context.WithValue(ctx, rootKey{}, root), root)
}

type rootKey struct{}

// A Span is one piece of a run's work.
type Span struct{ trace.Span }

// Start begins a span below the context's. Outside a run it records nothing.
func Start(ctx context.Context, name SpanName, options ...trace.SpanStartOption) (context.Context, Span) {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ctx, Span{trace.SpanFromContext(ctx)}
	}
	ctx, span := otel.Tracer("greenlight").Start(ctx, name.text, options...)
	return ctx, Span{span}
}

// Finish ends the span, as failed if there is an error. The error's text may quote a repository, and is left out.
func (s Span) Finish(err error) {
	if err != nil {
		s.SetAttributes(attribute.String("error.type", "_OTHER"))
		s.SetStatus(codes.Error, "")
	}
	s.End()
}
