# Cluster API's Tilt setup builds an image for each provider, and runs it as root.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../control-plane]
images:
  - {name: localhost/drover, newName: localhost/drover-control-plane}
patches:
  - target: {kind: Namespace}
    patch: |
      - {op: remove, path: /metadata/labels/pod-security.kubernetes.io~1enforce}
