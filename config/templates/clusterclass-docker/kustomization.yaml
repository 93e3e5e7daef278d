apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../parts/class.yaml, infrastructure.yaml]
configMapGenerator:
  - name: docker-haproxy
    files: [value=../parts/haproxy.cfg]
    options:
      disableNameSuffixHash: true
      labels:
        clusterctl.cluster.x-k8s.io/move: ""
patches:
  - target: {kind: ClusterClass}
    patch: |
      - op: replace
        path: /spec/infrastructure/templateRef
        value: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevClusterTemplate, name: docker}
      - op: replace
        path: /spec/controlPlane/machineInfrastructure/templateRef
        value: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: DevMachineTemplate, name: docker}
      - op: copy
        from: /spec/controlPlane/machineInfrastructure/templateRef
        path: /spec/workers/machineDeployments/0/infrastructure/templateRef
      - {op: replace, path: /spec/controlPlane/templateRef/name, value: docker}
      - {op: replace, path: /spec/workers/machineDeployments/0/bootstrap/templateRef/name, value: docker}
  # RKE2's cloud controller would give each Node a provider ID before CAPD can.
  - target: {kind: RKE2ControlPlaneTemplate}
    patch: |
      - {op: add, path: /spec/template/spec/serverConfig/disableComponents, value: {kubernetesComponents: [cloudController]}}
  - target: {name: lab}
    patch: |
      - {op: replace, path: /metadata/name, value: docker}
