# With this, `images:` in your own kustomization renames the guest's image along with the executor's.
images:
  - {kind: Deployment, path: spec/template/metadata/annotations/greenlight.guest-image}
