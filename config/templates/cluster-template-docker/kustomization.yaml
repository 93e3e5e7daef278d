apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../parts/cluster.yaml, infrastructure.yaml]
configMapGenerator:
  - name: ${CLUSTER_NAME}-haproxy
    files: [value=../parts/haproxy.cfg]
    options:
      disableNameSuffixHash: true
      labels:
        clusterctl.cluster.x-k8s.io/move: ""
patches:
  - target: {kind: Cluster}
    patch: |
      - {op: replace, path: /spec/infrastructureRef/kind, value: DevCluster}
  - target: {kind: MachineDeployment}
    patch: |
      - {op: replace, path: /spec/template/spec/infrastructureRef/kind, value: DevMachineTemplate}
  # RKE2's cloud controller would give each Node a provider ID before CAPD can.
  - target: {kind: RKE2ControlPlane}
    patch: |
      - {op: replace, path: /spec/machineTemplate/spec/infrastructureRef/kind, value: DevMachineTemplate}
      - {op: add, path: /spec/serverConfig, value: {disableComponents: {kubernetesComponents: [cloudController]}}}
