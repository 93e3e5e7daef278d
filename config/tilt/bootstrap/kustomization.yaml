# Cluster API's Tilt setup builds an image for each provider, and runs it as root.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../bootstrap]
images:
  - {name: localhost/drover, newName: localhost/drover-bootstrap}
patches:
  - target: {kind: Namespace}
    patch: |
      - {op: remove, path: /metadata/labels/pod-security.kubernetes.io~1enforce}
