package agent

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/model"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// Spans follow OpenTelemetry's conventions for generative AI, less all content.

// Expect starts the series of the roles that this process plays.
func Expect(roles ...string) {
	for _, role := range roles {
		telemetry.Expect(telemetry.ModelCalls, role, "answered", "failed")
		telemetry.Expect(telemetry.Tokens, role, "input", "cached", "output")
		telemetry.Cost.WithLabelValues(role)
	}
}

// complete makes a model call, and prices, traces and counts it.
func (c *Conversation) complete(ctx context.Context, request model.Request) (*pb.Reply, error) {
	role := runs.Roles[c.work.Job().GetKind()]
	ctx, span := telemetry.Start(ctx, "chat "+request.Model, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "chat"), attribute.String("gen_ai.provider.name", "openai"),
		attribute.String("gen_ai.request.model", request.Model), attribute.String("gen_ai.agent.name", role), attribute.String("gen_ai.conversation.id", c.work.Run().GetId())))
	reply, err := c.model.Complete(ctx, request)
	defer span.Finish(err)
	if err != nil {
		if ctx.Err() == nil {
			telemetry.ModelCalls.WithLabelValues(role, "failed").Inc()
		}
		return nil, err
	}
	usage := reply.GetUsage()
	usage.Cost = model.Cost(usage, c.work.Run().GetSpec().GetPrices()[request.Model])
	telemetry.ModelCalls.WithLabelValues(role, "answered").Inc()
	telemetry.Cost.WithLabelValues(role).Add(max(0, usage.GetCost()))
	for kind, n := range map[string]uint64{"input": usage.GetInputTokens(), "cached": usage.GetCachedInputTokens(), "output": usage.GetOutputTokens()} {
		telemetry.Tokens.WithLabelValues(role, kind).Add(float64(n))
	}
	span.SetAttributes(attribute.Int64("gen_ai.usage.input_tokens", int64(usage.GetInputTokens())), attribute.Int64("gen_ai.usage.output_tokens", int64(usage.GetOutputTokens())),
		attribute.Int64("gen_ai.usage.cache_read.input_tokens", int64(usage.GetCachedInputTokens())))
	return reply, nil
}

// call runs a tool, in a span.
func (t Tool) call(ctx context.Context, arguments string) (*pb.ToolResult, error) {
	ctx, span := telemetry.Start(ctx, "execute_tool "+t.definition.Name, trace.WithAttributes(
		attribute.String("gen_ai.operation.name", "execute_tool"), attribute.String("gen_ai.tool.name", t.definition.Name)))
	result, err := t.run(ctx, arguments)
	if errors.Is(err, ErrFinished) {
		span.End()
	} else {
		span.Finish(err)
	}
	return result, err
}
