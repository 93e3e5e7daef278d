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
            - control-plane
            - --leader-elect
            - --diagnostics-address=${CAPRKE2_DIAGNOSTICS_ADDRESS:=:8443}
            - --insecure-diagnostics=${CAPRKE2_INSECURE_DIAGNOSTICS:=false}
            - --v=${CAPRKE2_DEBUG_LEVEL:=0}
            - --concurrency=${CONCURRENCY_NUMBER:=100}
            - --allow-cross-namespace-references=${DROVER_ALLOW_CROSS_NAMESPACE_REFERENCES:=false}
            - --max-concurrent-rollouts=${DROVER_MAX_CONCURRENT_ROLLOUTS:=0}
            - --updater-image=${DROVER_UPDATER_IMAGE:=none}
            - --feature-gates=InPlaceUpdates=${EXP_IN_PLACE_UPDATES:=false}
          # No CPU limit: a throttled probe would take a healthy member for a slow one.
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
            limits:
              memory: ${DROVER_CONTROL_PLANE_MEMORY_LIMIT:=4Gi}
          volumeMounts:
            - name: scratch
              mountPath: /tmp
      volumes:
        # A restore edits a copy of its snapshot here.
        - name: scratch
          emptyDir: {}
        - name: cert
          secret:
            secretName: rke2-control-plane-webhook-service-cert
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: serving-cert
  namespace: system
spec:
  secretName: rke2-control-plane-webhook-service-cert
  dnsNames:
    - rke2-control-plane-webhook-service.rke2-control-plane-system.svc
    - rke2-control-plane-webhook-service.rke2-control-plane-system.svc.cluster.local
