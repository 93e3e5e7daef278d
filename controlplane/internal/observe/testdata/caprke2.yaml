# One server of a cluster in the form in which CAPRKE2 stores it. The names of a Machine and its parts all differ.
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: prod, namespace: fleet}
spec:
  clusterNetwork:
    pods: {cidrBlocks: [10.45.0.0/16]}
  controlPlaneEndpoint: {host: 127.0.0.1, port: 6443}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlane
metadata: {name: prod-cp, namespace: fleet}
spec:
  version: v1.34.3+rke2r1
  replicas: 1
  agentConfig: {format: cloud-config, nodeLabels: [rack=7]}
  serverConfig: {cni: cilium, disableComponents: {kubernetesComponents: [cloudController]}}
  rolloutStrategy: {type: RollingUpdate}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: MetalMachineTemplate, name: servers}
status:
  initialization: {controlPlaneInitialized: true}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Machine
metadata:
  name: prod-cp-aaaaa
  namespace: fleet
  annotations:
    controlplane.cluster.x-k8s.io/rke2-server-configuration: '{"disableComponents":{"kubernetesComponents":["cloudController"]},"cni":"cilium","etcd":{"backupConfig":{}}}'
    pre-terminate.delete.hook.machine.cluster.x-k8s.io/rke2-cleanup: ""
  ownerReferences:
    - {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: RKE2ControlPlane, name: prod-cp, uid: "1", controller: true}
spec:
  clusterName: prod
  version: v1.34.3+rke2r1
  bootstrap:
    configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: RKE2Config, name: prod-cp-bbbbb}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: MetalMachine, name: prod-cp-ccccc}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2Config
metadata: {name: prod-cp-bbbbb, namespace: fleet}
spec:
  agentConfig: {format: cloud-config, nodeLabels: [rack=7]}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: MetalMachine
metadata:
  name: prod-cp-ccccc
  namespace: fleet
  annotations:
    cluster.x-k8s.io/cloned-from-groupkind: MetalMachineTemplate.infrastructure.cluster.x-k8s.io
    cluster.x-k8s.io/cloned-from-name: servers
