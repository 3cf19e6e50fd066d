# For one node of 2 cores and 4 GiB: one of everything, and one sandbox at a time. The store has no copy, so make backups.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
replicas:
  - {name: nats, count: 1}
  - {name: gateway, count: 1}
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - GREENLIGHT_NATS=nats://nats-0.nats:4222
      - GREENLIGHT_NATS_REPLICAS=1
      - GREENLIGHT_SLOTS=1
      - GREENLIGHT_MEMORY=1536m
      - GREENLIGHT_DISK=5g
patches:
  - target: {kind: StatefulSet, name: nats}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/args, value: [--config=/config/nats.conf]}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 256Mi}
      - {op: replace, path: /spec/volumeClaimTemplates/0/spec/resources/requests/storage, value: 10Gi}
  - target: {kind: Deployment, name: executor}
    patch: |
      - op: replace
        path: /spec/template/spec/initContainers/0/resources
        value:
          requests: {cpu: 500m, memory: 1792Mi, ephemeral-storage: 10Gi}
          limits: {cpu: "2", memory: 2Gi}
