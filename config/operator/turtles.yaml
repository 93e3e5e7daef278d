apiVersion: turtles-capi.cattle.io/v1alpha1
kind: CAPIProvider
metadata:
  name: rke2-bootstrap
  namespace: rke2-bootstrap-system
spec:
  name: rke2
  type: bootstrap
  enableAutomaticUpdate: false
  version: @VERSION@
  fetchConfig:
    selector:
      matchLabels:
        app.kubernetes.io/name: drover
---
apiVersion: turtles-capi.cattle.io/v1alpha1
kind: CAPIProvider
metadata:
  name: rke2-control-plane
  namespace: rke2-control-plane-system
spec:
  name: rke2
  type: controlPlane
  enableAutomaticUpdate: false
  version: @VERSION@
  fetchConfig:
    selector:
      matchLabels:
        app.kubernetes.io/name: drover
