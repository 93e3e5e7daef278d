- op: add
  path: /spec/conversion
  value:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig:
        service:
          namespace: rke2-control-plane-system
          name: rke2-control-plane-webhook-service
          path: /convert
