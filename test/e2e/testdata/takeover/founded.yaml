# One server and a worker, for Drover to found.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabCluster
metadata: {name: own, namespace: default}
spec: {}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabMachineTemplate
metadata: {name: own, namespace: default}
spec: {template: {spec: {}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: own, namespace: default}
spec:
  clusterNetwork: {serviceDomain: own.example}
  controlPlaneRef: {apiGroup: controlplane.cluster.x-k8s.io, kind: RKE2ControlPlane, name: own}
  infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LabCluster, name: own}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlane
metadata: {name: own, namespace: default}
spec:
  version: v1.33.11+rke2r1
  replicas: 1
  rolloutStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}
  machineTemplate:
    spec:
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LabMachineTemplate, name: own}
  agentConfig:
    additionalUserData:
      data:
        users: |
          - name: ops
            shell: /bin/bash
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineDeployment
metadata: {name: own-worker, namespace: default}
spec:
  clusterName: own
  replicas: 1
  selector: {matchLabels: {cluster.x-k8s.io/deployment-name: own-worker}}
  template:
    metadata: {labels: {cluster.x-k8s.io/deployment-name: own-worker}}
    spec:
      clusterName: own
      version: v1.33.11+rke2r1
      bootstrap: {configRef: {apiGroup: bootstrap.cluster.x-k8s.io, kind: RKE2ConfigTemplate, name: own-worker}}
      infrastructureRef: {apiGroup: infrastructure.cluster.x-k8s.io, kind: LabMachineTemplate, name: own}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2ConfigTemplate
metadata: {name: own-worker, namespace: default}
spec: {template: {spec: {}}}
