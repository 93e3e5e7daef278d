apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: prod
spec:
  clusterNetwork:
    pods:
      cidrBlocks: [10.42.0.0/16]
  controlPlaneRef:
    apiGroup: controlplane.cluster.x-k8s.io
    kind: RKE2ControlPlane
    name: prod-servers
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlane
metadata:
  name: prod-servers
spec:
  replicas: 3
  version: v1.33.7+rke2r2
  rolloutStrategy:
    rollingUpdate:
      maxSurge: 1
  machineTemplate:
    spec:
      infrastructureRef:
        apiGroup: infrastructure.cluster.x-k8s.io
        kind: Metal3MachineTemplate
        name: servers
  serverConfig:
    cni: calico
    auditPolicySecret:
      name: audit
  privateRegistriesConfig:
    configs:
      registry.example.com:
        authSecret:
          name: registry
---
apiVersion: v1
kind: Secret
metadata:
  name: registry
stringData:
  username: robot
  password: hunter2
