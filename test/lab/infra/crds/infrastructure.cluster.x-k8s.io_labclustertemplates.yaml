---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta2: v1alpha1
  name: labclustertemplates.infrastructure.cluster.x-k8s.io
spec:
  group: infrastructure.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: LabClusterTemplate
    listKind: LabClusterTemplateList
    plural: labclustertemplates
    singular: labclustertemplate
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        description: LabClusterTemplate is a ClusterClass's pattern for LabClusters.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: LabClusterTemplateSpec holds the LabCluster to stamp out.
            properties:
              template:
                description: LabClusterTemplateResource is a LabCluster without a
                  name.
                properties:
                  metadata:
                    description: |-
                      ObjectMeta is metadata that all persisted resources must have, which includes all objects
                      users must create. This is a copy of customizable fields from metav1.ObjectMeta.

                      ObjectMeta is embedded in `Machine.Spec`, `MachineDeployment.Template` and `MachineSet.Template`,
                      which are not top-level Kubernetes objects. Given that metav1.ObjectMeta has lots of special cases
                      and read-only fields which end up in the generated CRD validation, having it as a subset simplifies
                      the API and some issues that can impact user experience.

                      During the [upgrade to controller-tools@v2](https://github.com/kubernetes-sigs/cluster-api/pull/1054)
                      for v1alpha2, we noticed a failure would occur running Cluster API test suite against the new CRDs,
                      specifically `spec.metadata.creationTimestamp in body must be of type string: "null"`.
                      The investigation showed that `controller-tools@v2` behaves differently than its previous version
                      when handling types from [metav1](k8s.io/apimachinery/pkg/apis/meta/v1) package.

                      In more details, we found that embedded (non-top level) types that embedded `metav1.ObjectMeta`
                      had validation properties, including for `creationTimestamp` (metav1.Time).
                      The `metav1.Time` type specifies a custom json marshaller that, when IsZero() is true, returns `null`
                      which breaks validation because the field isn't marked as nullable.

                      In future versions, controller-tools@v2 might allow overriding the type and validation for embedded
                      types. When that happens, this hack should be revisited.
                    minProperties: 1
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: |-
                          annotations is an unstructured key value map stored with a resource that may be
                          set by external tools to store and retrieve arbitrary metadata. They are not
                          queryable and should be preserved when modifying objects.
                          More info: http://kubernetes.io/docs/user-guide/annotations
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: |-
                          labels is a map of string keys and values that can be used to organize and categorize
                          (scope and select) objects. May match selectors of replication controllers
                          and services.
                          More info: http://kubernetes.io/docs/user-guide/labels
                        type: object
                    type: object
                  spec:
                    description: LabClusterSpec describes a cluster's surroundings.
                      Every field may be edited while the cluster runs.
                    properties:
                      balancer:
                        description: balancer chooses how the control-plane endpoint
                          behaves.
                        properties:
                          checkInterval:
                            description: checkInterval is the time between health
                              checks; two failures in a row drop a server. The default
                              is 1s.
                            type: string
                          honourExclusion:
                            description: |-
                              honourExclusion drops a server once it sees, through its own API server, that its Node has the label
                              node.kubernetes.io/exclude-from-external-load-balancers.
                            type: boolean
                          keepConnections:
                            description: keepConnections leaves open connections to
                              a dropped server alone. Otherwise they are cut.
                            type: boolean
                          mode:
                            description: mode is RoundRobin (the default) or VirtualIP.
                            enum:
                            - RoundRobin
                            - VirtualIP
                            type: string
                        type: object
                      controlPlaneEndpoint:
                        description: controlPlaneEndpoint is the load balancer's address.
                          The lab sets it.
                        minProperties: 1
                        properties:
                          host:
                            description: host is the hostname on which the API server
                              is serving.
                            maxLength: 512
                            minLength: 1
                            type: string
                          port:
                            description: port is the port on which the API server
                              is serving.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                        type: object
                      failureDomains:
                        description: failureDomains names the zones on offer.
                        items:
                          type: string
                        type: array
                        x-kubernetes-list-type: set
                      hosts:
                        description: |-
                          hosts is a fixed pool, as on bare metal: a machine takes the first free host and its address, or waits for one.
                          Without a pool, every machine gets a new address.
                        items:
                          description: Host is one place in a fixed pool.
                          properties:
                            name:
                              description: name is the hostname, and so the default
                                node name. If empty, it is the LabMachine's name.
                              type: string
                          type: object
                        maxItems: 200
                        type: array
                        x-kubernetes-list-type: atomic
                      powerOffDelay:
                        description: powerOffDelay keeps a deleted machine running
                          for this long.
                        type: string
                      rke2:
                        description: rke2 chooses how RKE2 behaves where its releases
                          differ or its source leaves doubt.
                        properties:
                          acknowledgementDelay:
                            description: acknowledgementDelay is the time from removing
                              an annotated Node's member to saying so on the Node.
                            type: string
                          certificateLifetime:
                            description: |-
                              certificateLifetime applies to the serving certificates of each server started from now on. The default is
                              RKE2's 365 days.
                            type: string
                          earlyStop:
                            description: |-
                              earlyStop makes a server stop its etcd and API server when it sees its Node marked for removal, whether or not
                              the member has been removed. The default is true.
                            type: boolean
                          earlyStopDelay:
                            description: earlyStopDelay is the time from seeing the
                              mark to stopping. The default is 2s.
                            type: string
                          electionTimeout:
                            description: electionTimeout applies to each etcd started
                              from now on; the heartbeat is a tenth of it. The default
                              is RKE2's 5s.
                            type: string
                          nodeMonitorGracePeriod:
                            description: |-
                              nodeMonitorGracePeriod is how long a silent Node stays Ready. It is read when the first server starts.
                              The default is Kubernetes' 50s.
                            type: string
                          rejoinAfterRemoval:
                            description: |-
                              rejoinAfterRemoval makes a removed server that restarts drop its data and join under a new member name.
                              Otherwise it waits for its etcd forever.
                            type: boolean
                          stalledLearnerTimeout:
                            description: stalledLearnerTimeout is how long a learner
                              may stay one before RKE2 removes it. The default is
                              RKE2's 5m.
                            type: string
                        type: object
                      simulated:
                        description: |-
                          simulated runs no process for the cluster, so that a lab can hold hundreds. It has only servers, takes no faults
                          and has no observer. The first cluster of a name decides it for the life of the lab.
                        type: boolean
                    type: object
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
