apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabClusterTemplate
metadata:
  name: lab
spec:
  template:
    spec:
      failureDomains: [a, b, c]
---
apiVersion: infrastructure.cluster.x-k8s.io/v1alpha1
kind: LabMachineTemplate
metadata:
  name: lab
spec:
  template:
    spec: {}
