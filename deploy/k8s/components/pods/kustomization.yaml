# What overlays/pods adds to the base. As a component, it can be added to overlays/small or overlays/keda too.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [sandboxes.yaml, access.yaml]
configurations: [images.yaml]
configMapGenerator:
  - name: settings
    namespace: greenlight
    behavior: merge
    literals:
      - GREENLIGHT_SANDBOX=kubernetes
      - GREENLIGHT_POD_NAMESPACE=greenlight-sandboxes
patches:
  - path: executor.yaml
  - target: {kind: Namespace, name: greenlight}
    patch: |
      - {op: replace, path: /metadata/labels/pod-security.kubernetes.io~1enforce, value: restricted}
