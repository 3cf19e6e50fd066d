apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: executor
spec:
  scaleTargetRef:
    name: executor
  minReplicaCount: 1
  maxReplicaCount: 10
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: 600 # a new executor has no images
  triggers:
    # Queued and running jobs both count, so there are always slots enough for those that run. KEDA's own
    # JetStream scaler would not do: it sees a consumer's messages, and not the tenants' backlogs behind them.
    - type: metrics-api
      metricType: AverageValue
      metadata:
        url: http://queues.greenlight.svc:9433/metrics
        format: prometheus
        valueLocation: greenlight_queue_jobs{queue="executor"}
        targetValue: "2" # GREENLIGHT_SLOTS
---
# Apart from the gateway's own Service, which may be exposed.
apiVersion: v1
kind: Service
metadata:
  name: queues
spec:
  selector: {app.kubernetes.io/name: greenlight, app.kubernetes.io/component: gateway}
  ports:
    - {name: monitor, port: 9433, targetPort: monitor}
