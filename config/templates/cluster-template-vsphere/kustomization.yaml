apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../parts/cluster.yaml, infrastructure.yaml]
patches:
  - path: ../parts/kube-vip.yaml
  - target: {kind: Cluster}
    patch: |
      - {op: replace, path: /spec/infrastructureRef/kind, value: VSphereCluster}
  - target: {kind: MachineDeployment}
    patch: |
      - {op: replace, path: /spec/template/spec/infrastructureRef/kind, value: VSphereMachineTemplate}
      - {op: replace, path: /spec/template/spec/infrastructureRef/name, value: "${CLUSTER_NAME}-worker"}
  - target: {kind: RKE2ControlPlane}
    patch: |
      - {op: replace, path: /spec/machineTemplate/spec/infrastructureRef/kind, value: VSphereMachineTemplate}
      - op: add
        path: /spec/serverConfig
        value: {cloudProviderName: external, disableComponents: {kubernetesComponents: [cloudController]}}
