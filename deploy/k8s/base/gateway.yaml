apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
      containers:
        - name: greenlight
          args: [serve, gateway, "--listen=:7433", "--http=:7480", --token-file=/secrets/token]
          ports:
            - {name: grpc, containerPort: 7433}
            - {name: http, containerPort: 7480}
          lifecycle:
            preStop:
              sleep: {seconds: 3} # until the Service has stopped sending calls
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {cpu: "2", memory: 2Gi}
      volumes:
        # Optional, so that a pod that lacks one starts, says so, and stays unready until it is there.
        - name: secrets
          projected:
            sources:
              - secret: {name: nats, optional: true, items: [{key: gateway, path: nats}]}
              - secret: {name: gateway, optional: true}
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: grpc, port: 7433, targetPort: grpc, appProtocol: kubernetes.io/h2c}
    - {name: http, port: 7480, targetPort: http, appProtocol: http}
