# Scales executors with KEDA 2.16 or later, which is expected in the namespace keda.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: greenlight
resources: [../../base, scaling.yaml]
