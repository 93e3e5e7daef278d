apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../parts/cluster.yaml, infrastructure.yaml]
patches:
  - target: {kind: Cluster}
    patch: |
      - {op: replace, path: /spec/infrastructureRef/kind, value: AWSCluster}
  - target: {kind: MachineDeployment}
    patch: |
      - {op: replace, path: /spec/template/spec/infrastructureRef/kind, value: AWSMachineTemplate}
      - {op: replace, path: /spec/template/spec/infrastructureRef/name, value: "${CLUSTER_NAME}-worker"}
  # AWS's cloud controller finds an instance by its private DNS name, which must be the Node's.
  - target: {kind: RKE2ControlPlane}
    patch: |
      - {op: replace, path: /spec/machineTemplate/spec/infrastructureRef/kind, value: AWSMachineTemplate}
      - op: add
        path: /spec/serverConfig
        value: {cni: canal, cloudProviderName: external, disableComponents: {kubernetesComponents: [cloudController]}}
      - {op: add, path: /spec/preRKE2Commands, value: ["hostnamectl set-hostname {{ ds.meta_data.local_hostname }}"]}
  - target: {kind: RKE2ConfigTemplate}
    patch: |
      - {op: add, path: /spec/template/spec/preRKE2Commands, value: ["hostnamectl set-hostname {{ ds.meta_data.local_hostname }}"]}
