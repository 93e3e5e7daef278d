apiVersion: cluster.x-k8s.io/v1beta2
kind: Cluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  clusterNetwork:
    pods:
      cidrBlocks: ["${POD_CIDR:=10.42.0.0/16}"]
    services:
      cidrBlocks: ["${SERVICE_CIDR:=10.43.0.0/16}"]
  topology:
    classRef:
      name: lab
    version: ${KUBERNETES_VERSION}
    controlPlane:
      replicas: ${CONTROL_PLANE_MACHINE_COUNT}
    workers:
      machineDeployments:
        - class: worker
          name: worker
          replicas: ${WORKER_MACHINE_COUNT}
    variables:
      - name: cni
        value: ${CNI:=canal}
