apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: nats
spec:
  replicas: 3
  serviceName: nats
  podManagementPolicy: Parallel # none is ready until most are there
  selector:
    matchLabels: {app.kubernetes.io/component: nats}
  template:
    metadata:
      labels: {app.kubernetes.io/component: nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: nats}
      containers:
        - name: nats
          image: nats:2.15
          args:
            - --config=/config/nats.conf
            - --name=$(POD)
            - --cluster_name=greenlight
            - --cluster=nats://route:$(ROUTE_PASSWORD)@0.0.0.0:6222
            - --routes=nats://route:$(ROUTE_PASSWORD)@nats-0.nats:6222,nats://route:$(ROUTE_PASSWORD)@nats-1.nats:6222,nats://route:$(ROUTE_PASSWORD)@nats-2.nats:6222
          env:
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: GOMEMLIMIT, value: 1700MiB}
            - {name: ROUTE_PASSWORD, valueFrom: {secretKeyRef: {name: nats, key: route}}}
            - {name: GATEWAY_PASSWORD, valueFrom: {secretKeyRef: {name: nats, key: gateway}}}
            - {name: PLANNER_PASSWORD, valueFrom: {secretKeyRef: {name: nats, key: planner}}}
            - {name: EXECUTOR_PASSWORD, valueFrom: {secretKeyRef: {name: nats, key: executor}}}
            - {name: VERIFIER_PASSWORD, valueFrom: {secretKeyRef: {name: nats, key: verifier}}}
          ports:
            - {name: client, containerPort: 4222}
            - {name: cluster, containerPort: 6222}
            - {name: health, containerPort: 8222}
          # Ready means caught up on every stream, so a rollout never takes the next server too soon.
          readinessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 3
            timeoutSeconds: 5
          # A long store is read before anything answers.
          startupProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: health}
            periodSeconds: 3
            failureThreshold: 300
          # A server turns JetStream off when its disk fails, and only a restart turns it on.
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            runAsGroup: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - {name: config, configMap: {name: nats}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: nats
spec:
  clusterIP: None
  publishNotReadyAddresses: true # the servers must find each other to become ready
  selector: {app.kubernetes.io/component: nats}
  ports:
    - {name: client, port: 4222}
    - {name: cluster, port: 6222}
