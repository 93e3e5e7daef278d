apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../cluster-template-docker]
patches:
  - path: ../parts/air-gapped-cis.yaml
  - target: {kind: DevMachineTemplate}
    patch: |
      - op: add
        path: /spec/template/spec/backend/docker/extraMounts
        value:
          - {hostPath: "${RKE2_ARTIFACTS_DIR}", containerPath: /opt/rke2-artifacts, readOnly: true}
          - {hostPath: "${RKE2_ARTIFACTS_DIR}/install.sh", containerPath: /opt/install.sh, readOnly: true}
