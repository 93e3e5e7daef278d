apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cluster-template-lab]
patches:
  - path: ../parts/air-gapped-cis.yaml
  - target: {kind: LabMachineTemplate}
    patch: |
      - {op: add, path: /spec/template/spec/preloadedVersion, value: "${KUBERNETES_VERSION}"}
