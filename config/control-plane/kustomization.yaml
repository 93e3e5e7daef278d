# The names are CAPRKE2's, so that installing one provider replaces the other.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rke2-control-plane-system
namePrefix: rke2-control-plane-
labels:
  - includeSelectors: true
    pairs:
      cluster.x-k8s.io/provider: control-plane-rke2
resources:
  - ../manager
  - crd/controlplane.cluster.x-k8s.io_rke2controlplanes.yaml
  - crd/controlplane.cluster.x-k8s.io_rke2controlplanetemplates.yaml
  - rbac/role.yaml
  - rbac/aggregation.yaml
  - webhook/manifests.yaml
patches:
  - path: manager.yaml
  - target: {kind: ClusterRole, name: manager-role}
    patch: |
      kind: ClusterRole
      metadata:
        name: manager-role
        labels:
          rke2.controlplane.cluster.x-k8s.io/aggregate-to-manager: "true"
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
          cert-manager.io/inject-ca-from: rke2-control-plane-system/rke2-control-plane-serving-cert
