package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Every label has a few values, all of them Greenlight's own words: no run, tenant, model or image.
var (
	Ready = gauge("ready", "Whether this process can do its work.").WithLabelValues()

	Slots      = gauge("slots", "Jobs that this process can do at once.", "queue")
	SlotsBusy  = gauge("slots_busy", "Jobs that this process is doing.", "queue")
	QueueWait  = histogram("queue_wait_seconds", "From a job's creation to its first claim.", 0.01, "queue")
	Jobs       = counter("jobs_total", "Turns at a job, by how they ended.", "queue", "outcome")
	Recoveries = counter("recoveries_total", "Jobs that were taken up again, by what ended the turn before.", "queue", "after")

	RunsEnded    = counter("runs_ended_total", "Runs that have ended.", "state")
	ApprovalWait = histogram("approval_wait_seconds", "How long a gate waited for a person.", 1, "gate")

	ModelCalls = counter("model_calls_total", "Model calls, each with its retries.", "role", "outcome")
	Tokens     = counter("model_tokens_total", "Tokens. The cached ones are part of the input.", "role", "kind")
	Cost       = counter("model_cost_dollars_total", "The cost of calls to models that have a price.", "role")

	SandboxStart = histogram("sandbox_start_seconds", "Opening a sandbox, from an image that was prepared or with its setup.", 0.05, "kind")
)

func gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return promauto.NewGaugeVec(prometheus.GaugeOpts{Namespace: "greenlight", Name: name, Help: help}, labels)
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return promauto.NewCounterVec(prometheus.CounterOpts{Namespace: "greenlight", Name: name, Help: help}, labels)
}

func histogram(name, help string, least float64, labels ...string) *prometheus.HistogramVec {
	const growth, count = 2.5, 14
	buckets := prometheus.ExponentialBuckets(least, growth, count)
	return promauto.NewHistogramVec(prometheus.HistogramOpts{Namespace: "greenlight", Name: name, Help: help, Buckets: buckets}, labels)
}

// Expect starts a counter's series at zero, or Prometheus would miss the first event of each.
func Expect(counter *prometheus.CounterVec, first string, seconds ...string) {
	for _, second := range seconds {
		counter.WithLabelValues(first, second)
	}
}
