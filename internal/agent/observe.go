package agent

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// Spans follow OpenTelemetry's conventions for generative AI, less all content.

// Expect starts the series of the roles that this process plays.
func Expect(roles ...string) {
	for _, role := range roles {
		telemetry.Expect(telemetry.ModelCalls, role, "answered", "failed")
		telemetry.Expect(telemetry.Tokens, role, "input", "cached", "cache_write", "output")
		telemetry.Cost.WithLabelValues(role)
	}
}

// complete makes a model call, and traces it.
func (c *Conversation) complete(ctx context.Context, request model.Request) (*pb.Reply, error) {
	ctx, span := telemetry.Start(ctx, telemetry.ChatSpan.Of(request.Model), trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"),
		attribute.String("gen_ai.provider.name", c.model.Endpoint().Vendor().Name),
		attribute.String("gen_ai.request.model", request.Model),
		attribute.String("gen_ai.agent.name", c.role()),
		attribute.String("gen_ai.conversation.id", c.work.Run().GetId())))
	reply, err := c.model.Complete(ctx, request)
	defer span.Finish(err)
	if err != nil {
		if failure, ok := errors.AsType[*model.Error](err); ok && failure.Usage == nil { // a lost call is counted already
			telemetry.ModelCalls.WithLabelValues(c.role(), "failed").Inc()
		}
		return nil, err
	}
	usage := reply.GetUsage()
	c.count(usage, "answered")
	span.SetAttributes(
		attribute.Int64("gen_ai.usage.input_tokens", int64(usage.GetInputTokens())),
		attribute.Int64("gen_ai.usage.output_tokens", int64(usage.GetOutputTokens())),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", int64(usage.GetCachedInputTokens())),
		attribute.Int64("gen_ai.usage.cache_creation.input_tokens", int64(usage.GetCacheWriteInputTokens())))
	return reply, nil
}

// count sets the cost of one call, and adds the call to the metrics.
func (c *Conversation) count(usage *pb.Usage, outcome string) {
	role := c.role()
	usage.Cost = model.Cost(usage, c.work.Run().GetSpec().GetPrices()[c.modelName()])
	telemetry.ModelCalls.WithLabelValues(role, outcome).Inc()
	telemetry.Cost.WithLabelValues(role).Add(max(0, usage.GetCost()))
	telemetry.Tokens.WithLabelValues(role, "input").Add(float64(usage.GetInputTokens()))
	telemetry.Tokens.WithLabelValues(role, "cached").Add(float64(usage.GetCachedInputTokens()))
	telemetry.Tokens.WithLabelValues(role, "cache_write").Add(float64(usage.GetCacheWriteInputTokens()))
	telemetry.Tokens.WithLabelValues(role, "output").Add(float64(usage.GetOutputTokens()))
}

// call runs a tool, in a span.
func (t Tool) call(ctx context.Context, arguments string) (*pb.ToolResult, error) {
	ctx, span := telemetry.Start(ctx, telemetry.ToolSpan.Of(t.definition.Name), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", t.definition.Name)))
	result, err := t.run(ctx, arguments)
	if errors.Is(err, ErrFinished) {
		span.End()
	} else {
		span.Finish(err)
	}
	return result, err
}
