apiVersion: apps/v1
kind: Deployment
metadata:
  name: verifier
spec:
  replicas: 1
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/component: verifier}
  template:
    metadata:
      labels: {app.kubernetes.io/component: verifier}
    spec:
      containers:
        - name: greenlight
          args: [serve, verifier, --model-key-file=/secrets/key]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {cpu: "1", memory: 2Gi}
      volumes:
        # Optional, so that a pod that lacks one starts, says so, and stays unready until it is there.
        - name: secrets
          projected:
            sources:
              - secret: {name: nats, optional: true, items: [{key: verifier, path: nats}]}
              - secret: {name: model, optional: true}
