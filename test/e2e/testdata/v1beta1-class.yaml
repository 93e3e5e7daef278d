# A ClusterClass as they are published: v1beta1 templates, with retired fields and without an infrastructureRef.
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabClusterTemplate
metadata: {name: old, namespace: default}
spec: {template: {spec: {failureDomains: [a]}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabMachineTemplate
metadata: {name: old, namespace: default}
spec: {template: {spec: {}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta1
kind: RKE2ControlPlaneTemplate
metadata: {name: old, namespace: default}
spec:
  template:
    spec:
      nodeDrainTimeout: 7m
      rolloutStrategy: {type: RollingUpdate}
      serverConfig: {etcd: {backupConfig: {}}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta1
kind: RKE2ConfigTemplate
metadata: {name: old, namespace: default}
spec: {template: {spec: {agentConfig: {airGapped: false}}}}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: ClusterClass
metadata: {name: old, namespace: default}
spec:
  controlPlane:
    ref: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: RKE2ControlPlaneTemplate, name: old}
    machineInfrastructure: {ref: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LabMachineTemplate, name: old}}
  infrastructure: {ref: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LabClusterTemplate, name: old}}
  workers:
    machineDeployments:
      - class: worker
        template:
          bootstrap: {ref: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta1, kind: RKE2ConfigTemplate, name: old}}
          infrastructure: {ref: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LabMachineTemplate, name: old}}
  patches:
    - name: servers
      definitions:
        - selector: {apiVersion: controlplane.cluster.x-k8s.io/v1beta1, kind: RKE2ControlPlaneTemplate, matchResources: {controlPlane: true}}
          jsonPatches:
            - {op: replace, path: /spec/template/spec/nodeDrainTimeout, value: 9m}
            - {op: add, path: /spec/template/spec/serverConfig/etcd/backupConfig/retention, value: "3"}
---
apiVersion: cluster.x-k8s.io/v1beta1
kind: Cluster
metadata: {name: old, namespace: default}
spec:
  topology: {class: old, version: v1.33.11+rke2r1, workers: {machineDeployments: [{class: worker, name: w, replicas: 1}]}}
