package queue

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// How a worker's turn at a job can end. Only its successor learns that it died.
const (
	finished   = "finished"
	fenced     = "fenced"
	wasParked  = "parked"
	handedBack = "handed_back"
	failed     = "failed"
	died       = "died"
)

// offer counts the pool's slots, until withdraw is called.
func (p Pool) offer() (withdraw func()) {
	telemetry.Expect(telemetry.Jobs, p.Queue, finished, fenced, wasParked, handedBack, failed)
	telemetry.Expect(telemetry.Recoveries, p.Queue, died, wasParked, handedBack, failed)
	telemetry.SlotsBusy.WithLabelValues(p.Queue)
	telemetry.QueueWait.WithLabelValues(p.Queue)
	telemetry.Slots.WithLabelValues(p.Queue).Add(float64(p.Slots))
	return func() { telemetry.Slots.WithLabelValues(p.Queue).Sub(float64(p.Slots)) }
}

// observe traces and counts a turn at a job that has just been claimed.
func (p Pool) observe(ctx context.Context, work *Work, message Delivery) (_ context.Context, ended func(outcome string)) {
	kind := runs.KindWord(work.Job().GetKind())
	attributes := trace.WithAttributes(
		attribute.String("messaging.system", "nats"),
		attribute.String("messaging.operation.type", "process"),
		attribute.String("messaging.destination.name", message.Subject()),
		attribute.String("greenlight.run.id", work.Run().GetId()),
		attribute.String("greenlight.job.id", work.Job().GetId()),
	)
	ctx = telemetry.InRun(ctx, work.Run().GetId())
	ctx, span := telemetry.Start(ctx, telemetry.JobSpan.Of(kind), trace.WithSpanKind(trace.SpanKindConsumer), attributes)
	entries := work.Journal.Entries()
	if len(entries) == 1 {
		waited := time.Since(work.Run().GetUpdateTime().AsTime())
		telemetry.QueueWait.WithLabelValues(p.Queue).Observe(max(0, waited.Seconds()))
	} else {
		after := ending(entries[len(entries)-2])
		telemetry.Recoveries.WithLabelValues(p.Queue, after).Inc()
		span.SetAttributes(attribute.String("greenlight.job.resumed_after", after))
	}
	telemetry.SlotsBusy.WithLabelValues(p.Queue).Inc()
	return ctx, func(outcome string) {
		telemetry.SlotsBusy.WithLabelValues(p.Queue).Dec()
		telemetry.Jobs.WithLabelValues(p.Queue, outcome).Inc()
		span.SetAttributes(attribute.String("greenlight.job.outcome", outcome))
		var failure error
		if outcome == failed {
			failure = errors.New(failed)
		}
		span.Finish(failure)
	}
}

// ending tells from a turn's last entry how it ended.
func ending(last *pb.Entry) string {
	switch {
	case last.GetRelease().GetParked():
		return wasParked
	case last.GetRelease() != nil:
		return handedBack
	case last.GetFailure() != "":
		return failed
	}
	return died
}
