apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  controlPlaneEndpoint:
    host: ${CONTROL_PLANE_ENDPOINT_IP}
    port: 6443
  server: ${VSPHERE_SERVER}
  thumbprint: ${VSPHERE_TLS_THUMBPRINT}
  identityRef:
    kind: VSphereClusterIdentity
    name: ${VSPHERE_IDENTITY}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: ${CLUSTER_NAME}
spec:
  template:
    spec:
      server: ${VSPHERE_SERVER}
      thumbprint: ${VSPHERE_TLS_THUMBPRINT}
      datacenter: ${VSPHERE_DATACENTER}
      datastore: ${VSPHERE_DATASTORE}
      resourcePool: ${VSPHERE_RESOURCE_POOL}
      template: ${VSPHERE_TEMPLATE}
      cloneMode: fullClone
      numCPUs: 2
      memoryMiB: 8192
      diskGiB: 40
      network:
        devices:
          - networkName: ${VSPHERE_NETWORK}
            dhcp4: true
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: VSphereMachineTemplate
metadata:
  name: ${CLUSTER_NAME}-worker
spec:
  template:
    spec:
      server: ${VSPHERE_SERVER}
      thumbprint: ${VSPHERE_TLS_THUMBPRINT}
      datacenter: ${VSPHERE_DATACENTER}
      datastore: ${VSPHERE_DATASTORE}
      resourcePool: ${VSPHERE_RESOURCE_POOL}
      template: ${VSPHERE_TEMPLATE}
      cloneMode: fullClone
      numCPUs: 2
      memoryMiB: 8192
      diskGiB: 40
      network:
        devices:
          - networkName: ${VSPHERE_NETWORK}
            dhcp4: true
