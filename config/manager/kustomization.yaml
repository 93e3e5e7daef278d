# What the two providers have in common. ../bootstrap and ../control-plane name it and fill in the rest.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - deployment.yaml
  - service.yaml
  - certificate.yaml
  - rbac.yaml
configurations:
  - references.yaml
