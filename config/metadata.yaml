# The series before 1.0 are CAPRKE2's. clusterctl upgrades only from a series that is listed here.
apiVersion: clusterctl.cluster.x-k8s.io/v1alpha3
kind: Metadata
releaseSeries:
  - {major: 1, minor: 0, contract: v1beta2}
  - {major: 0, minor: 25, contract: v1beta2}
  - {major: 0, minor: 24, contract: v1beta2}
  - {major: 0, minor: 23, contract: v1beta2}
  - {major: 0, minor: 22, contract: v1beta2}
