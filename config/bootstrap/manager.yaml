apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller-manager
  namespace: system
spec:
  template:
    spec:
      containers:
        - name: manager
          args:
            - manager
            - bootstrap
            - --leader-elect
            - --diagnostics-address=${CAPRKE2_DIAGNOSTICS_ADDRESS:=:8443}
            - --insecure-diagnostics=${CAPRKE2_INSECURE_DIAGNOSTICS:=false}
            - --v=${CAPRKE2_DEBUG_LEVEL:=0}
            - --concurrency=${CONCURRENCY_NUMBER:=100}
            - --allow-cross-namespace-references=${DROVER_ALLOW_CROSS_NAMESPACE_REFERENCES:=false}
            - --feature-gates=MachinePool=${EXP_MACHINE_POOL:=true},ClusterTopology=${CLUSTER_TOPOLOGY:=true}
          resources:
            requests:
              cpu: 10m
              memory: 128Mi
            limits:
              memory: ${DROVER_BOOTSTRAP_MEMORY_LIMIT:=1Gi}
      volumes:
        - name: cert
          secret:
            secretName: rke2-bootstrap-webhook-service-cert
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: serving-cert
  namespace: system
spec:
  secretName: rke2-bootstrap-webhook-service-cert
  dnsNames:
    - rke2-bootstrap-webhook-service.rke2-bootstrap-system.svc
    - rke2-bootstrap-webhook-service.rke2-bootstrap-system.svc.cluster.local
