apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  failureDomains: [a, b, c]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabMachineTemplate
metadata:
  name: ${CLUSTER_NAME}
spec:
  template:
    spec: {}
