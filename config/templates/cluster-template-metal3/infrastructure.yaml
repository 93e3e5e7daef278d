apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  controlPlaneEndpoint:
    host: ${CONTROL_PLANE_ENDPOINT_IP}
    port: 6443
  cloudProviderEnabled: false
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: ${CLUSTER_NAME}
spec:
  # A rollout provisions the host that it has just freed.
  nodeReuse: true
  template:
    spec:
      hostSelector:
        matchLabels:
          cluster: ${CLUSTER_NAME}
          role: server
      image:
        url: ${IMAGE_URL}
        checksum: ${IMAGE_CHECKSUM}
        checksumType: ${IMAGE_CHECKSUM_TYPE:=sha256}
        diskFormat: ${IMAGE_FORMAT:=qcow2}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: Metal3MachineTemplate
metadata:
  name: ${CLUSTER_NAME}-worker
spec:
  # A rollout provisions the host that it has just freed.
  nodeReuse: true
  template:
    spec:
      hostSelector:
        matchLabels:
          cluster: ${CLUSTER_NAME}
          role: worker
      image:
        url: ${IMAGE_URL}
        checksum: ${IMAGE_CHECKSUM}
        checksumType: ${IMAGE_CHECKSUM_TYPE:=sha256}
        diskFormat: ${IMAGE_FORMAT:=qcow2}
