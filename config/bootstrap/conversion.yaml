- op: add
  path: /spec/conversion
  value:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service:
          namespace: rke2-bootstrap-system
          name: rke2-bootstrap-webhook-service
          path: /convert
