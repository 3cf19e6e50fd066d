# Runs each sandbox as a pod in a second namespace, so that no container is privileged.
# Give your own kustomization no `namespace:`, which would put both namespaces into one.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
components: [../../components/pods]
