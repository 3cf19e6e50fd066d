# Executors can start any pod here, and so read any secret here. Keep nothing else in this namespace but pull secrets.
apiVersion: v1
kind: Namespace
metadata:
  name: greenlight-sandboxes
  labels:
    # Not restricted, because setup runs as the image's user, which is mostly root.
    pod-security.kubernetes.io/enforce: baseline
---
# A sandbox's only way out is the executor's proxy, which it reaches over the exec session.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
  namespace: greenlight-sandboxes
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# The canary is open on the executors' side, so that only the policy above can keep a sandbox from it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: canary
  namespace: greenlight
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: executor}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 9434}]
---
# Some network plug-ins match the API server by no address range, only by its port.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cluster
  namespace: greenlight
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: executor}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}, {port: 6443}]
