apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabClusterTemplate
metadata: {name: edge}
spec: {template: {spec: {rke2: {electionTimeout: 2s}}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabMachineTemplate
metadata: {name: servers-1}
spec: {template: {spec: {}}} # image
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabMachineTemplate
metadata: {name: workers-1}
spec: {template: {spec: {}}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlaneTemplate
metadata: {name: edge}
spec: {template: {spec: {rolloutStrategy: {type: RollingUpdate}, agentConfig: {format: cloud-config}}}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2ConfigTemplate
metadata: {name: edge}
spec: {template: {spec: {agentConfig: {format: cloud-config}}}}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: edge}
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LabClusterTemplate, name: edge}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlaneTemplate, name: edge}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LabMachineTemplate, name: servers-1}
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: RKE2ConfigTemplate, name: edge}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LabMachineTemplate, name: workers-1}
  variables:
    - {name: pods, required: true, schema: {openAPIV3Schema: {type: integer, maximum: 250}}}
  patches:
    - name: kubelet
      definitions:
        - selector: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlaneTemplate, matchResources: {controlPlane: true}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/agentConfig/kubelet, valueFrom: {template: "extraArgs: [max-pods={{ .pods }}]"}}
        - selector: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: RKE2ConfigTemplate, matchResources: {machineDeploymentClass: {names: [worker]}}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/agentConfig/kubelet, valueFrom: {template: "extraArgs: [max-pods={{ .pods }}]"}}
            - {op: add, path: /spec/template/spec/preRKE2Commands, value: [echo worker]}
---
apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata: {name: site}
spec:
  clusterNetwork: {pods: {cidrBlocks: [10.42.0.0/16]}}
  topology:
    classRef: {name: edge}
    version: v1.33.11+rke2r1
    controlPlane: {replicas: 1, metadata: {labels: {tier: a}}}
    variables: [{name: pods, value: 100}]
    workers: {machineDeployments: [{class: worker, name: general, replicas: 1}]}
