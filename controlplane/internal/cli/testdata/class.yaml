apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata: {name: edge}
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: Metal3ClusterTemplate, name: edge}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlaneTemplate, name: edge}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: Metal3MachineTemplate, name: servers}
    healthCheck: {checks: {nodeStartupTimeoutSeconds: 1200}}
  workers:
    machineDeployments:
      - class: worker
        bootstrap:
          templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: RKE2ConfigTemplate, name: edge}
        infrastructure:
          templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta1, kind: Metal3MachineTemplate, name: workers}
  variables:
    - name: pods
      required: true
      schema: {openAPIV3Schema: {type: integer, default: 110, maximum: 250}}
    - name: domain
      required: true
      schema: {openAPIV3Schema: {type: string, default: cluster.local}}
  patches:
    - name: kubelet
      definitions:
        - selector: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: RKE2ControlPlaneTemplate, matchResources: {controlPlane: true}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/agentConfig, valueFrom: {template: "kubelet: {extraArgs: [max-pods={{ .pods }}]}"}}
            - {op: add, path: /spec/template/spec/serverConfig/clusterDomain, valueFrom: {variable: domain}}
        - selector: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: RKE2ConfigTemplate, matchResources: {machineDeploymentClass: {names: [worker]}}}
          jsonPatches:
            - {op: add, path: /spec/template/spec/agentConfig, valueFrom: {template: "kubelet: {extraArgs: [max-pods={{ .pods }}]}"}}
            - {op: add, path: /spec/template/spec/preRKE2Commands, valueFrom: {template: "[echo {{ .builtin.machineDeployment.name }}]"}}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlaneTemplate
metadata: {name: edge}
spec:
  template:
    spec:
      rolloutStrategy: {type: RollingUpdate}
      serverConfig: {cni: calico}
      privateRegistriesConfig: {configs: {registry.example.com: {authSecret: {name: registry}}}}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: RKE2ConfigTemplate
metadata: {name: edge}
spec: {template: {spec: {postRKE2Commands: [date]}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3ClusterTemplate
metadata: {name: edge}
spec: {template: {spec: {cloudProviderEnabled: false}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata: {name: servers}
spec: {template: {spec: {image: {url: server-1.img}}}}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
kind: Metal3MachineTemplate
metadata: {name: workers}
spec: {template: {spec: {image: {url: worker-1.img}}}}
---
apiVersion: v1
kind: Secret
metadata: {name: registry}
stringData: {username: robot, password: hunter2}
