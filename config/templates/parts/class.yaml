# The class of the lab. That for Docker renames it and replaces its infrastructure.
apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: lab
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LabClusterTemplate, name: lab}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlaneTemplate, name: lab}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LabMachineTemplate, name: lab}
    healthCheck:
      checks:
        nodeStartupTimeoutSeconds: 1200
        unhealthyNodeConditions:
          - {type: Ready, status: Unknown, timeoutSeconds: 300}
          - {type: Ready, status: "False", timeoutSeconds: 300}
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: RKE2ConfigTemplate, name: lab}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1, kind: LabMachineTemplate, name: lab}
  variables:
    - name: cni
      required: true
      schema:
        openAPIV3Schema:
          description: The network plugin that RKE2 installs.
          type: string
          enum: [canal, calico, cilium, none]
          default: canal
    - name: maxSurge
      required: true
      schema:
        openAPIV3Schema:
          description: 1 adds a server before it removes one. 0 removes first, and needs no spare machine.
          type: integer
          enum: [0, 1]
          default: 1
    - name: kubeletArgs
      required: false
      schema:
        openAPIV3Schema:
          description: Flags for every kubelet, each written flag=value.
          type: array
          items:
            type: string
  patches:
    - name: servers
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1beta2
            kind: RKE2ControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - {op: replace, path: /spec/template/spec/serverConfig/cni, valueFrom: {variable: cni}}
            - {op: replace, path: /spec/template/spec/rolloutStrategy/rollingUpdate/maxSurge, valueFrom: {variable: maxSurge}}
    - name: kubelet
      enabledIf: "{{ if .kubeletArgs }}true{{ end }}"
      definitions:
        - selector:
            apiVersion: controlplane.cluster.x-k8s.io/v1beta2
            kind: RKE2ControlPlaneTemplate
            matchResources: {controlPlane: true}
          jsonPatches:
            - op: add
              path: /spec/template/spec/agentConfig/kubelet
              valueFrom: {template: "extraArgs: {{ toJson .kubeletArgs }}"}
        - selector:
            apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
            kind: RKE2ConfigTemplate
            matchResources: {machineDeploymentClass: {names: [worker]}}
          jsonPatches:
            - op: add
              path: /spec/template/spec/agentConfig/kubelet
              valueFrom: {template: "extraArgs: {{ toJson .kubeletArgs }}"}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlaneTemplate
metadata:
  name: lab
spec:
  template:
    spec:
      agentConfig:
        format: cloud-config
      serverConfig:
        cni: canal
      rolloutStrategy:
        type: RollingUpdate
        rollingUpdate:
          maxSurge: 1
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2ConfigTemplate
metadata:
  name: lab
spec:
  template:
    spec:
      agentConfig:
        format: cloud-config
