# The manager is bound to the sum of the ClusterRoles with this label. Its own role is one of them, and an
# infrastructure provider outside the group infrastructure.cluster.x-k8s.io adds one for its kinds.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aggregated-manager-role
aggregationRule:
  clusterRoleSelectors:
    - matchLabels:
        rke2.controlplane.cluster.x-k8s.io/aggregate-to-manager: "true"
---
# This must not be called manager-rolebinding. An upgrade patches a ClusterRoleBinding in place, its role cannot
# change, and CAPRKE2 and Drover's first release bind that name to different roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aggregated-manager-rolebinding
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aggregated-manager-role
subjects:
  - kind: ServiceAccount
    name: manager
    namespace: system
