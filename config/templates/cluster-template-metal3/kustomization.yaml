apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../parts/cluster.yaml, infrastructure.yaml]
patches:
  - path: ../parts/kube-vip.yaml
  - target: {kind: Cluster}
    patch: |
      - {op: replace, path: /spec/infrastructureRef/kind, value: Metal3Cluster}
  - target: {kind: MachineDeployment}
    patch: |
      - {op: replace, path: /spec/template/spec/infrastructureRef/kind, value: Metal3MachineTemplate}
      - {op: replace, path: /spec/template/spec/infrastructureRef/name, value: "${CLUSTER_NAME}-worker"}
      - {op: add, path: /spec/rollout, value: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}}}
  # Metal3 finds each Node by its label and gives it a provider ID, so RKE2's cloud controller must not.
  - target: {kind: RKE2ControlPlane}
    patch: |
      - {op: replace, path: /spec/machineTemplate/spec/infrastructureRef/kind, value: Metal3MachineTemplate}
      - {op: replace, path: /spec/rolloutStrategy/rollingUpdate/maxSurge, value: 0}
      - {op: add, path: /spec/serverConfig, value: {disableComponents: {kubernetesComponents: [cloudController]}}}
      - {op: add, path: /spec/agentConfig, value: {nodeLabels: ["metal3.io/uuid={{ ds.meta_data.uuid }}"]}}
  - target: {kind: RKE2ConfigTemplate}
    patch: |
      - {op: add, path: /spec/template/spec/agentConfig/nodeLabels, value: ["metal3.io/uuid={{ ds.meta_data.uuid }}"]}
