apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived, ResponseStarted]
rules:
  - level: None
    resources:
      - {group: coordination.k8s.io}
  - level: None
    users: ["system:apiserver"]
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
  # The providers' reads too, so that their load can be counted.
  - level: Metadata
    userGroups: ["system:serviceaccounts"]
    verbs: [get, list]
