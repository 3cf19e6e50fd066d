apiVersion: v1
kind: Namespace
metadata:
  name: greenlight
  labels:
    # For the executors' Docker sidecar alone. Every other container meets the restricted standard.
    pod-security.kubernetes.io/enforce: privileged
