# Has the Prometheus Operator scrape the control-plane manager. docs/monitoring.md explains it.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: drover
  namespace: rke2-control-plane-system
spec:
  selector:
    matchLabels:
      control-plane: controller-manager
  podMetricsEndpoints:
    - port: metrics
      scheme: https
      # The manager signs its own certificate at each start. The token that it is sent can read only metrics.
      tlsConfig:
        insecureSkipVerify: true
      authorization:
        credentials:
          name: drover-metrics-reader
          key: token
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: drover-metrics-reader
  namespace: rke2-control-plane-system
---
apiVersion: v1
kind: Secret
metadata:
  name: drover-metrics-reader
  namespace: rke2-control-plane-system
  annotations:
    kubernetes.io/service-account.name: drover-metrics-reader
type: kubernetes.io/service-account-token
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: drover-metrics-reader
rules:
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: drover-metrics-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: drover-metrics-reader
subjects:
  - kind: ServiceAccount
    name: drover-metrics-reader
    namespace: rke2-control-plane-system
