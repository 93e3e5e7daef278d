apiVersion: operator.cluster.x-k8s.io/v1alpha2
kind: BootstrapProvider
metadata:
  name: rke2
  namespace: rke2-bootstrap-system
spec:
  version: @VERSION@
  fetchConfig:
    selector:
      matchLabels:
        app.kubernetes.io/name: drover
---
apiVersion: operator.cluster.x-k8s.io/v1alpha2
kind: ControlPlaneProvider
metadata:
  name: rke2
  namespace: rke2-control-plane-system
spec:
  version: @VERSION@
  fetchConfig:
    selector:
      matchLabels:
        app.kubernetes.io/name: drover
