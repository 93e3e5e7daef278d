apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../../../config/templates/cluster-template-lab]
components: [../signal]
