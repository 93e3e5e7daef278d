# The names are CAPRKE2's, so that installing one provider replaces the other.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rke2-bootstrap-system
namePrefix: rke2-bootstrap-
labels:
  - includeSelectors: true
    pairs:
      cluster.x-k8s.io/provider: bootstrap-rke2
resources:
  - ../manager
  - crd/bootstrap.cluster.x-k8s.io_rke2configs.yaml
  - crd/bootstrap.cluster.x-k8s.io_rke2configtemplates.yaml
  - rbac/role.yaml
  - rbac/binding.yaml
  - webhook/manifests.yaml
patches:
  - path: manager.yaml
  - path: conversion.yaml
    target:
      kind: CustomResourceDefinition
  - target:
      kind: CustomResourceDefinition|MutatingWebhookConfiguration|ValidatingWebhookConfiguration
    patch: |
      kind: any
      metadata:
        name: any
        annotations:
          cert-manager.io/inject-ca-from: rke2-bootstrap-system/rke2-bootstrap-serving-cert
