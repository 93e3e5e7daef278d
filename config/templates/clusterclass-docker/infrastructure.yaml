apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevClusterTemplate
metadata:
  name: docker
spec:
  template:
    spec:
      backend:
        docker:
          loadBalancer:
            customHAProxyConfigTemplateRef:
              name: docker-haproxy
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: DevMachineTemplate
metadata:
  name: docker
spec:
  template:
    spec:
      backend:
        docker:
          # The image lends only systemd and a root file system: RKE2 brings Kubernetes.
          customImage: ${NODE_IMAGE:=kindest/node:v1.34.0}
          bootstrapTimeout: 15m0s
