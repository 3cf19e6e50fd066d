# Needs Kubernetes 1.30, a default storage class, and the three secrets in docs/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: greenlight
labels:
  - pairs: {app.kubernetes.io/name: greenlight}
    includeSelectors: true
resources:
  - ../../nats
  - namespace.yaml
  - nats.yaml
  - gateway.yaml
  - planner.yaml
  - executor.yaml
  - verifier.yaml
  - disruption.yaml
  - network.yaml
patches:
  - path: every-service.yaml
    target: {kind: Deployment}
# Any flag can be set here, as GREENLIGHT_<FLAG>. A change gives the map a new name, which rolls the pods.
configMapGenerator:
  - name: settings
    literals:
      - GREENLIGHT_NATS=nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222
      - GREENLIGHT_NATS_REPLICAS=3
      - GREENLIGHT_NATS_CREDS=/secrets/nats
      - GREENLIGHT_MONITOR=:9433
      - GREENLIGHT_JSON=true
      # The review page as browsers reach it. This is right for a port-forward; behind an Ingress, give its https address.
      - GREENLIGHT_PUBLIC_URL=http://127.0.0.1:7480
      # The engine's resources in executor.yaml are sized for these four.
      - GREENLIGHT_SLOTS=2
      - GREENLIGHT_CPUS=2
      - GREENLIGHT_MEMORY=4g
      - GREENLIGHT_DISK=10g
