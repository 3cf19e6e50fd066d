apiVersion: apps/v1
kind: Deployment
metadata:
  name: executor
  namespace: greenlight
spec:
  template:
    metadata:
      annotations: {greenlight.guest-image: "greenlight:dev"}
    spec:
      serviceAccountName: executor
      automountServiceAccountToken: true
      initContainers: null
      containers:
        - name: greenlight
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: GREENLIGHT_POD_CANARY, value: "[$(POD_IP)]:9434"}
            - {name: GREENLIGHT_POD_GUEST_IMAGE, valueFrom: {fieldRef: {fieldPath: "metadata.annotations['greenlight.guest-image']"}}}
            - {name: DOCKER_HOST, $patch: delete}
          volumeMounts:
            - {mountPath: /engine, $patch: delete}
          resources:
            requests: {ephemeral-storage: 5Gi} # what setup changed is kept in /data, up to 20 GiB
      volumes:
        - {name: engine, $patch: delete}
        - {name: images, $patch: delete}
