apiVersion: v1
kind: Namespace
metadata:
  name: rke2-@PROVIDER@-system
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: drover-@VERSION@
  namespace: rke2-@PROVIDER@-system
  labels:
    app.kubernetes.io/name: drover
    provider.cluster.x-k8s.io/version: @VERSION@
data:
