# What Cluster API's remediation spec expects of a template: servers that boot only when it signals, and a health check
# that condemns those it labels.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [healthcheck.yaml]
patches:
  - target: {kind: RKE2ControlPlane}
    patch: |
      - op: add
        path: /spec/preRKE2Commands
        value: [sh /await-signal.sh]
      - op: add
        path: /spec/files
        value:
          - path: /await-signal.sh
            content: |
              url=${SERVER}/api/v1/namespaces/${NAMESPACE}/configmaps/mhc-test
              login="Authorization: Bearer ${TOKEN}"
              tries=0
              until curl -ks -H "$login" "$url" | grep -q '"signal": *"pass"'; do
                tries=$((tries + 1))
                [ "$tries" -lt 1200 ] || exit 1
                sleep 1
              done
              curl -ks -H "$login" -H 'Content-Type: application/merge-patch+json' -X PATCH -d '{"data": {"signal": "ack-pass"} }' "$url"
