# kube-vip holds the cluster's endpoint on one server at a time, so the address answers on ports 6443 and 9345.
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: RKE2ControlPlane
metadata:
  name: ${CLUSTER_NAME}
spec:
  files:
    - path: /var/lib/rancher/rke2/server/manifests/kube-vip.yaml
      content: |
        apiVersion: v1
        kind: ServiceAccount
        metadata: {name: kube-vip, namespace: kube-system}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRole
        metadata: {name: kube-vip}
        rules:
          - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
          - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create, get, list, update, watch]}
        ---
        apiVersion: rbac.authorization.k8s.io/v1
        kind: ClusterRoleBinding
        metadata: {name: kube-vip}
        roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kube-vip}
        subjects:
          - {kind: ServiceAccount, name: kube-vip, namespace: kube-system}
        ---
        apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: kube-vip, namespace: kube-system}
        spec:
          selector:
            matchLabels: {app.kubernetes.io/name: kube-vip}
          template:
            metadata:
              labels: {app.kubernetes.io/name: kube-vip}
            spec:
              serviceAccountName: kube-vip
              hostNetwork: true
              priorityClassName: system-node-critical
              nodeSelector: {node-role.kubernetes.io/control-plane: "true"}
              tolerations:
                - operator: Exists
              containers:
                - name: kube-vip
                  image: "${KUBE_VIP_IMAGE}"
                  args: [manager]
                  env:
                    - {name: address, value: "${CONTROL_PLANE_ENDPOINT_IP}"}
                    - {name: cp_enable, value: "true"}
                    - {name: cp_namespace, value: kube-system}
                    - {name: vip_arp, value: "true"}
                    - {name: vip_leaderelection, value: "true"}
                  securityContext:
                    capabilities:
                      add: [NET_ADMIN, NET_RAW]
