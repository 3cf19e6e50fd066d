package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Every label has a few values, all of them Greenlight's own words: no run, tenant, model or image.
// After a change, `make docs` writes docs/metrics.md again.
var (
	Ready = gauge("ready", "Whether this process can do its work.").WithLabelValues()

	QueuedJobs  = scrapedGauge("queue_jobs", "Jobs that wait, run or are parked, in the whole installation.", "queue")
	WaitingJobs = scrapedGauge("queue_waiting_jobs", "Jobs that no worker has taken yet, in the whole installation.", "queue")
	ActiveRuns  = scrapedGauge("runs", "Runs that have not ended, in the whole installation.", "state")

	Slots      = gauge("slots", "Jobs that this process can do at once.", "queue")
	SlotsBusy  = gauge("slots_busy", "Jobs that this process is doing.", "queue")
	QueueWait  = histogram("queue_wait_seconds", "From a job's creation to its first claim.", 0.01, "queue")
	Jobs       = counter("jobs_total", "Turns at a job, as finished, fenced, parked, handed_back or failed.", "queue", "outcome")
	Recoveries = counter("recoveries_total", "Jobs that were taken up again, after died, parked, handed_back or failed.", "queue", "after")

	RunsEnded    = counter("runs_ended_total", "Runs that have ended.", "state")
	ApprovalWait = histogram("approval_wait_seconds", "How long a gate waited for a person.", 1, "gate")

	ModelCalls = counter("model_calls_total", "Model calls, each with its retries.", "role", "outcome")
	Tokens     = counter("model_tokens_total", "Tokens: input, cached, cache_write or output. Cached ones count as input too.", "role", "kind")
	Cost       = counter("model_cost_dollars_total", "The cost of calls to models that have a price.", "role")

	SandboxStart = histogram("sandbox_start_seconds", "Opening a sandbox, from an image that was prepared or with its setup.", 0.05, "kind")
)

// A metric is what the manual says of one instrument.
type metric struct {
	name, kind, help string
	labels           []string
}

// metrics are all that are declared, in order.
var metrics []metric

// declare lists a metric, and gives its full name.
func declare(kind, name, help string, labels []string) string {
	name = "greenlight_" + name
	metrics = append(metrics, metric{name: name, kind: kind, help: help, labels: labels})
	return name
}

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	name = declare("gauge", name, help, labels)
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
}

// scrapedGauge describes a gauge whose values a collector reads at each scrape.
func scrapedGauge(name, help string, labels ...string) *prometheus.Desc {
	name = declare("gauge", name, help, labels)
	return prometheus.NewDesc(name, help, labels, nil)
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	name = declare("counter", name, help, labels)
	return promauto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
}

func histogram(name, help string, least float64, labels ...string) *prometheus.HistogramVec {
	const growth, count = 2.5, 14
	name = declare("histogram", name, help, labels)
	buckets := prometheus.ExponentialBuckets(least, growth, count)
	return promauto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
}

// Expect starts a counter's series at zero, or Prometheus would miss the first event of each.
func Expect(counter *prometheus.CounterVec, first string, seconds ...string) {
	for _, second := range seconds {
		counter.WithLabelValues(first, second)
	}
}
