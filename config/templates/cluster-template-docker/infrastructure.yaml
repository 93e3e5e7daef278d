apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevCluster
metadata:
  name: ${CLUSTER_NAME}
spec:
  backend:
    docker:
      loadBalancer:
        customHAProxyConfigTemplateRef:
          name: ${CLUSTER_NAME}-haproxy
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevMachineTemplate
metadata:
  name: ${CLUSTER_NAME}
spec:
  template:
    spec:
      backend:
        docker:
          # The image lends only systemd and a root file system: RKE2 brings Kubernetes.
          customImage: ${NODE_IMAGE:=kindest/node:v1.34.0}
          bootstrapTimeout: 15m0s
