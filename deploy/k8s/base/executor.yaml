apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
spec:
  # No replicas here, so that applying a change does not undo a scaling.
  strategy:
    rollingUpdate: {maxUnavailable: 1, maxSurge: 0}
  selector:
    matchLabels: {app.kubernetes.io/component: executor}
  template:
    metadata:
      labels: {app.kubernetes.io/component: executor}
    spec:
      initContainers:
        # A sidecar: it is stopped only after the executor has handed back its jobs and removed its sandboxes.
        # IT IS PRIVILEGED. Whoever escapes a sandbox into it has the node. See overlays/sandboxed.
        - name: engine
          image: docker:28-dind
          restartPolicy: Always
          # It listens on no port. Sandboxes have no network, so it needs no bridge or firewall rule.
          args: [dockerd, "--host=unix:///engine/docker.sock", --group=65532, --bridge=none, --iptables=false, --ip6tables=false, --ip-forward=false, --ip-masq=false]
          securityContext: {privileged: true}
          livenessProbe:
            exec:
              command: [docker, "--host=unix:///engine/docker.sock", version]
            periodSeconds: 30
            timeoutSeconds: 20
            failureThreshold: 4
          # The request keeps room for the sandboxes. On cgroup v2 they are outside the limit, and bound only by their own.
          resources:
            requests: {cpu: "2", memory: 8704Mi, ephemeral-storage: 50Gi}
            limits: {cpu: "4", memory: 9Gi}
          volumeMounts:
            - {name: engine, mountPath: /engine}
            - {name: images, mountPath: /var/lib/docker}
      containers:
        - name: greenlight
          args: [serve, executor, --model-key-file=/secrets/key]
          env:
            - {name: DOCKER_HOST, value: "unix:///engine/docker.sock"}
          volumeMounts:
            - {name: engine, mountPath: /engine}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "1", memory: 2Gi}
      volumes:
        - {name: engine, emptyDir: {}}
        - {name: images, emptyDir: {}}
        # Optional, so that a pod that lacks one starts, says so, and stays unready until it is there.
        - name: secrets
          projected:
            sources:
              - secret: {name: nats, optional: true, items: [{key: executor, path: nats}]}
              - secret: {name: model, optional: true}
