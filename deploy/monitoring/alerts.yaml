# Prometheus rules. docs/operations.md#monitoring says what to do about each.
groups:
  - name: greenlight
    rules:
      - alert: GreenlightNotReady
        expr: greenlight_ready == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot work. Its last log line, and its /readyz, say why."}
      - alert: GreenlightNoGateway
        expr: absent(greenlight_queue_jobs)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No gateway can read the store.}
      - alert: GreenlightNoWorker
        expr: max by (queue) (greenlight_queue_jobs) > 0 unless on (queue) sum by (queue) (greenlight_slots) > 0
        for: 10m
        labels: {severity: critical}
        annotations: {summary: "The {{ $labels.queue }} has jobs, and no process that could do them."}
      - alert: GreenlightJobsWait
        expr: max by (queue) (greenlight_queue_waiting_jobs) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Jobs have been waiting for the {{ $labels.queue }}. It is down, or has too few slots."}
      - alert: GreenlightRunsNeedAttention
        expr: max(greenlight_runs{state="needs_attention"}) > 0
        for: 1h
        labels: {severity: info}
        annotations: {summary: "{{ $value }} runs wait for someone to continue or cancel them."}
      - alert: GreenlightModelFails
        expr: sum(increase(greenlight_model_calls_total{outcome="failed"}[15m])) / sum(increase(greenlight_model_calls_total[15m])) > 0.2
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Over a fifth of the model calls fail.}
      - alert: GreenlightWorkersDie
        expr: sum by (queue) (increase(greenlight_recoveries_total{after="died"}[30m])) > 3
        labels: {severity: warning}
        annotations: {summary: "The {{ $labels.queue }} keeps dying with jobs in hand. Look for a memory limit."}
