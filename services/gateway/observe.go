package gateway

import (
	"context"
	"errors"
	"maps"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/telemetry"
)

// observe traces and counts a transition. Only the gateway that stored it does, so each counts once.
func observe(ctx context.Context, before, after *pb.Run) {
	ctx = telemetry.InRun(ctx, after.GetId())
	if waited := before.GetApproval(); waited != nil && waited.GetId() != after.GetApproval().GetId() {
		gate, since := runs.Word(waited.GetGate(), "GATE_"), before.GetUpdateTime().AsTime()
		telemetry.ApprovalWait.WithLabelValues(gate).Observe(after.GetUpdateTime().AsTime().Sub(since).Seconds())
		_, span := telemetry.Start(ctx, "await "+gate+" approval", trace.WithTimestamp(since))
		span.End()
	}
	if runs.Final(after) && !runs.Final(before) {
		state := runs.Word(after.GetState(), "RUN_STATE_")
		telemetry.RunsEnded.WithLabelValues(state).Inc()
		attributes := trace.WithAttributes(
			attribute.String("greenlight.run.id", after.GetId()),
			attribute.String("greenlight.tenant", after.GetTenant()),
			attribute.String("greenlight.run.state", state),
		)
		_, span := telemetry.Start(ctx, "run", trace.WithNewRoot(), trace.WithTimestamp(after.GetCreateTime().AsTime()), attributes)
		var failure error
		if state == "failed" {
			failure = errors.New(state)
		}
		span.Finish(failure)
	}
}

// traceCall puts a call that has changed a run into that run's trace, with a link to the caller's own.
func traceCall(ctx context.Context, method string, started time.Time, response any) {
	answer, hasRun := response.(interface{ GetRun() *pb.Run })
	if !hasRun || rules[method].role == pb.Role_ROLE_VIEWER {
		return
	}
	parent := strings.Join(metadata.ValueFromIncomingContext(ctx, "traceparent"), "")
	caller := propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent})
	id, name := answer.GetRun().GetId(), method[1:]
	_, span := telemetry.Start(telemetry.InRun(ctx, id), name,
		trace.WithSpanKind(trace.SpanKindServer),
		trace.WithTimestamp(started),
		trace.WithLinks(trace.LinkFromContext(caller)),
		trace.WithAttributes(
			attribute.String("rpc.system.name", "grpc"),
			attribute.String("rpc.method", name),
			attribute.String("greenlight.run.id", id),
		),
	)
	span.End()
}

// These are read from the store at each scrape, so every gateway gives the same.
var (
	queuedJobs = prometheus.NewDesc("greenlight_queue_jobs", "Jobs that wait, run or are parked, in the whole installation.",
		[]string{"queue"}, nil)
	waitingJobs = prometheus.NewDesc("greenlight_queue_waiting_jobs", "Jobs that no worker has taken yet, in the whole installation.",
		[]string{"queue"}, nil)
	activeRuns = prometheus.NewDesc("greenlight_runs", "Runs that have not ended, in the whole installation.", []string{"state"}, nil)
)

type collector struct{ *Gateway }

func (collector) Describe(into chan<- *prometheus.Desc) {
	into <- queuedJobs
	into <- waitingJobs
	into <- activeRuns
}

// Collect leaves out what it cannot read. A zero would tell an autoscaler that there is no work.
func (c collector) Collect(into chan<- prometheus.Metric) {
	ctx, stop := context.WithTimeout(context.Background(), 2*time.Second)
	defer stop()
	for _, service := range bus.Queues {
		all, waiting, err := queue.Depth(ctx, c.Bus, service)
		if err != nil {
			continue
		}
		into <- prometheus.MustNewConstMetric(queuedJobs, prometheus.GaugeValue, float64(all), service)
		into <- prometheus.MustNewConstMetric(waitingJobs, prometheus.GaugeValue, float64(waiting), service)
	}
	var counts map[pb.RunState]int
	err := c.index.with(ctx, c.Bus, func(x *index) error {
		counts = maps.Clone(x.states)
		return nil
	})
	for number := range pb.RunState_name {
		state := pb.RunState(number)
		if runs.Final(&pb.Run{State: state}) {
			telemetry.RunsEnded.WithLabelValues(runs.Word(state, "RUN_STATE_"))
		} else if err == nil && number != 0 {
			into <- prometheus.MustNewConstMetric(activeRuns, prometheus.GaugeValue, float64(counts[state]), runs.Word(state, "RUN_STATE_"))
		}
	}
}
