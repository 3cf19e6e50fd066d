package store

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// observe traces and counts a transition. Only the gateway that stored it does, so each counts once.
func observe(ctx context.Context, before, after *pb.Run) {
	ctx = telemetry.InRun(ctx, after.GetId())
	if before.GetApproval() != nil && before.GetApproval().GetId() != after.GetApproval().GetId() {
		observeAnswer(ctx, before, after)
	}
	if runs.Final(after) && !runs.Final(before) {
		observeEnd(ctx, after)
	}
}

func observeAnswer(ctx context.Context, before, after *pb.Run) {
	gate := runs.Word(before.GetApproval().GetGate(), "GATE_")
	asked := before.GetUpdateTime().AsTime()
	waited := after.GetUpdateTime().AsTime().Sub(asked)
	telemetry.ApprovalWait.WithLabelValues(gate).Observe(waited.Seconds())
	_, span := telemetry.Start(ctx, telemetry.ApprovalSpan.Of(gate), trace.WithTimestamp(asked))
	span.End()
}

func observeEnd(ctx context.Context, run *pb.Run) {
	state := stateLabel(run.GetState())
	telemetry.RunsEnded.WithLabelValues(state).Inc()
	attributes := trace.WithAttributes(
		attribute.String("greenlight.run.id", run.GetId()),
		attribute.String("greenlight.tenant", run.GetTenant()),
		attribute.String("greenlight.run.state", state),
	)
	created := run.GetCreateTime().AsTime()
	_, span := telemetry.Start(ctx, telemetry.RunSpan, trace.WithNewRoot(), trace.WithTimestamp(created), attributes)
	var failure error
	if run.GetState() == pb.RunState_RUN_STATE_FAILED {
		failure = errors.New(state)
	}
	span.Finish(failure)
}

func stateLabel(state pb.RunState) string { return runs.Word(state, "RUN_STATE_") }
