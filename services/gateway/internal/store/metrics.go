package store

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	pb "github.com/greenlight/greenlight/gen/greenlight/v1"
	"github.com/greenlight/greenlight/internal/bus"
	"github.com/greenlight/greenlight/internal/queue"
	"github.com/greenlight/greenlight/internal/runs"
	"github.com/greenlight/greenlight/internal/telemetry"
)

const scrapeTimeout = 2 * time.Second

// Collector gives the depth of the queues, and the number of runs in each state.
// They are read from the store at each scrape, so every gateway gives the same.
func (s *Store) Collector() prometheus.Collector { return collector{bus: s.bus, index: s.Index} }

type collector struct {
	bus   *bus.Bus
	index *Index
}

func (collector) Describe(into chan<- *prometheus.Desc) {
	into <- telemetry.QueuedJobs
	into <- telemetry.WaitingJobs
	into <- telemetry.ActiveRuns
}

// Collect leaves out what it cannot read. A zero would tell an autoscaler that there is no work.
func (c collector) Collect(into chan<- prometheus.Metric) {
	ctx, stop := context.WithTimeout(context.Background(), scrapeTimeout)
	defer stop()
	for _, state := range runs.FinalStates {
		telemetry.RunsEnded.WithLabelValues(stateLabel(state)) // so that the counter shows before its first run
	}
	c.collectQueues(ctx, into)
	c.collectRuns(ctx, into)
}

func (c collector) collectQueues(ctx context.Context, into chan<- prometheus.Metric) {
	for _, name := range bus.Queues {
		all, waiting, err := queue.Depth(ctx, c.bus, name)
		if err != nil {
			continue
		}
		into <- prometheus.MustNewConstMetric(telemetry.QueuedJobs, prometheus.GaugeValue, float64(all), name)
		into <- prometheus.MustNewConstMetric(telemetry.WaitingJobs, prometheus.GaugeValue, float64(waiting), name)
	}
}

func (c collector) collectRuns(ctx context.Context, into chan<- prometheus.Metric) {
	counts, err := c.index.activeByState(ctx)
	if err != nil {
		return
	}
	for number := range pb.RunState_name {
		state := pb.RunState(number)
		if state == pb.RunState_RUN_STATE_UNSPECIFIED || slices.Contains(runs.FinalStates, state) {
			continue
		}
		into <- prometheus.MustNewConstMetric(telemetry.ActiveRuns, prometheus.GaugeValue, float64(counts[state]), stateLabel(state))
	}
}
