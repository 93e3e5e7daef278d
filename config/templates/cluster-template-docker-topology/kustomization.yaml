apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../parts/topology.yaml]
patches:
  - target: {kind: Cluster}
    patch: |
      - {op: replace, path: /spec/topology/classRef/name, value: docker}
