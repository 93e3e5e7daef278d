package v1beta2

// RunningSpecAnnotation holds, as JSON, the spec that a worker's host still has while its RKE2Config is ahead of it,
// during an update in place.
const RunningSpecAnnotation = "rke2.bootstrap.cluster.x-k8s.io/running-spec"
