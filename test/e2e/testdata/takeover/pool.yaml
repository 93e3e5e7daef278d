# A pool for the cluster of founded.yaml, and a spare RKE2Config. It gets bootstrap data, but the lab has no machines for pools.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachinePool
metadata: {name: own-pool, namespace: default}
spec:
  clusterName: own
  replicas: 0
  template:
    spec:
      clusterName: own
      version: v1.33.11+rke2r1
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: RKE2Config, name: own-pool}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LabMachinePool, name: own-pool}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2Config
metadata: {name: own-pool, namespace: default}
spec: {}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2Config
metadata: {name: own-pool-new, namespace: default}
spec: {}
