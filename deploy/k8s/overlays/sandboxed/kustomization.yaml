# Runs executors under Sysbox, in a user namespace, so that their Docker engine needs no privilege on the node.
# It needs Kubernetes 1.33, and on the nodes a Sysbox that supports hostUsers, with its RuntimeClass.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
patches:
  - target: {kind: Deployment, name: executor}
    patch: |
      - {op: add, path: /spec/template/spec/runtimeClassName, value: sysbox-runc}
      - {op: add, path: /spec/template/spec/hostUsers, value: false}
      - {op: replace, path: /spec/template/spec/initContainers/0/securityContext, value: {privileged: false}}
  - target: {kind: Namespace}
    patch: |
      - {op: replace, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: baseline}
