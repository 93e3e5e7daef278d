---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
  name: rke2controlplanetemplates.controlplane.cluster.x-k8s.io
spec:
  group: controlplane.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: RKE2ControlPlaneTemplate
    listKind: RKE2ControlPlaneTemplateList
    plural: rke2controlplanetemplates
    shortNames:
    - rke2ct
    singular: rke2controlplanetemplate
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: RKE2ControlPlaneTemplate is the pattern from which a ClusterClass
          makes the control plane of each of its clusters.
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
            description: spec holds the template.
            properties:
              template:
                description: template is the control plane to make.
                properties:
                  metadata:
                    description: metadata gives the control plane labels and annotations.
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
                    description: spec becomes the spec of the control plane.
                    properties:
                      agentConfig:
                        description: 'agentConfig configures the node itself: kubelet,
                          container runtime and installation.'
                        properties:
                          additionalUserData:
                            description: additionalUserData is merged into the bootstrap
                              data.
                            properties:
                              config:
                                description: |-
                                  config is a whole document: cloud-config, or Butane if the format is ignition.
                                  Of a cloud-config, the keys runcmd, write_files and ntp are left out.
                                type: string
                              data:
                                additionalProperties:
                                  type: string
                                description: data gives top-level cloud-config keys
                                  one by one, each value as YAML. It does not apply
                                  to Ignition.
                                type: object
                              strict:
                                description: strict treats Butane's warnings as errors.
                                type: boolean
                            type: object
                            x-kubernetes-validations:
                            - message: set config or data, not both
                              rule: '!(has(self.config) && has(self.data))'
                          airGapped:
                            description: |-
                              airGapped installs with /opt/install.sh from /opt/rke2-artifacts, which the machine image must contain.
                              The artifacts then decide which version is installed.
                            type: boolean
                          airGappedChecksum:
                            description: airGappedChecksum is the SHA-256 of the sha256sum
                              file in /opt/rke2-artifacts. A mismatch stops the installation.
                            type: string
                          cisProfile:
                            description: |-
                              cisProfile hardens the node to a CIS benchmark, and prepares the host's etcd user and kernel parameters for it.
                              Current RKE2 releases take only "cis".
                            enum:
                            - cis
                            - cis-1.23
                            - cis-1.5
                            - cis-1.6
                            type: string
                          containerRuntimeEndpoint:
                            description: containerRuntimeEndpoint is the CRI socket
                              of a runtime to use in place of RKE2's containerd.
                            type: string
                          dataDir:
                            description: dataDir is where RKE2 keeps its state. RKE2's
                              default is /var/lib/rancher/rke2.
                            type: string
                          enableContainerdSElinux:
                            description: enableContainerdSElinux turns on SELinux
                              support in containerd.
                            type: boolean
                          extraConfig:
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                            description: |-
                              extraConfig passes further options to RKE2's config.yaml, under RKE2's own names.
                              Options that Drover sets to join the node, such as server and token, are refused.
                            type: object
                          format:
                            description: format is the language of the bootstrap data.
                              The default is cloud-config.
                            enum:
                            - cloud-config
                            - ignition
                            type: string
                          imageCredentialProviderConfigMap:
                            description: |-
                              imageCredentialProviderConfigMap configures the kubelet's credential plugins. Its key credential-config.yaml
                              holds their configuration, and its key credential-provider-binaries the folder in which they are installed.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          kubeProxy:
                            description: kubeProxy customizes the kube-proxy pod.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          kubelet:
                            description: kubelet customizes the kubelet. It is no
                              pod, so only extraArgs applies.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          kubeletPath:
                            description: kubeletPath is a kubelet binary on the host
                              to run in place of RKE2's.
                            type: string
                          loadBalancerPort:
                            description: loadBalancerPort is the local port through
                              which the node reaches the servers. RKE2's default is
                              6444.
                            type: integer
                          nodeAnnotations:
                            additionalProperties:
                              type: string
                            description: nodeAnnotations are added to the Nodes of
                              a control plane. Workers do not get them.
                            type: object
                          nodeLabels:
                            description: nodeLabels, each written key=value, are set
                              when the Node registers.
                            items:
                              type: string
                            type: array
                          nodeName:
                            description: nodeName has no effect, and setting it gives
                              a warning. A Node takes the name of its host.
                            type: string
                          nodeTaints:
                            description: nodeTaints, each written key=value:effect,
                              are set when the Node registers.
                            items:
                              type: string
                            type: array
                          ntp:
                            description: ntp sets up time synchronization.
                            properties:
                              enabled:
                                description: 'enabled has no effect: servers alone
                                  decides.'
                                type: boolean
                              servers:
                                description: servers are the time sources. Listing
                                  any turns synchronization on.
                                items:
                                  type: string
                                type: array
                            type: object
                          podSecurityAdmissionConfigFile:
                            description: podSecurityAdmissionConfigFile is the path,
                              on the node, of a Pod Security admission configuration.
                            type: string
                          protectKernelDefaults:
                            description: protectKernelDefaults makes the kubelet refuse
                              to start, rather than change a kernel parameter.
                            type: boolean
                          resolvConf:
                            description: resolvConf names a ConfigMap whose key resolv.conf
                              is the resolver configuration that the kubelet gives
                              to pods.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          runtimeImage:
                            description: runtimeImage replaces the image from which
                              RKE2 unpacks containerd, the kubelet and its other binaries.
                            type: string
                          snapshotter:
                            description: snapshotter selects containerd's snapshotter.
                            type: string
                          systemDefaultRegistry:
                            description: systemDefaultRegistry is the registry from
                              which RKE2 pulls its own images.
                            type: string
                        type: object
                      files:
                        description: files are written before the first command runs.
                        items:
                          description: File is a file to write on the node.
                          properties:
                            content:
                              description: content is what the file holds.
                              type: string
                            contentFrom:
                              description: contentFrom takes the content from a Secret
                                or a ConfigMap, as it is when the bootstrap data is
                                rendered.
                              properties:
                                configMap:
                                  description: configMap selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: key is the entry to read.
                                      type: string
                                    name:
                                      description: name is the object's name.
                                      type: string
                                    namespace:
                                      description: namespace is the object's namespace.
                                        The default is that of the referring object.
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                secret:
                                  description: secret selects a key of a Secret.
                                  properties:
                                    key:
                                      description: key is the entry to read.
                                      type: string
                                    name:
                                      description: name is the object's name.
                                      type: string
                                    namespace:
                                      description: namespace is the object's namespace.
                                        The default is that of the referring object.
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set secret or configMap, not both
                                rule: '!(has(self.secret) && has(self.configMap))'
                            encoding:
                              description: encoding says how the content is packed.
                                Without it, the content is plain text.
                              enum:
                              - base64
                              - gzip
                              - gzip+base64
                              type: string
                            owner:
                              description: owner is written user:group. The default
                                is root:root.
                              type: string
                            path:
                              description: path is where the file goes.
                              type: string
                            permissions:
                              description: |-
                                permissions is the mode in octal. The default is "0644", or "0600" for content from a Secret, for
                                registries.yaml and in config.yaml.d.
                              type: string
                          required:
                          - path
                          type: object
                        type: array
                      gzipUserData:
                        description: gzipUserData compresses the bootstrap data, for
                          infrastructure that limits its size.
                        type: boolean
                      infrastructureRef:
                        description: infrastructureRef stands in for machineTemplate.infrastructureRef,
                          which is preferred.
                        properties:
                          apiVersion:
                            description: API version of the referent.
                            type: string
                          fieldPath:
                            description: |-
                              If referring to a piece of an object instead of an entire object, this string
                              should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                              For example, if the object reference is to a container within a pod, this would take on a value like:
                              "spec.containers{name}" (where "name" refers to the name of the container that triggered
                              the event) or if no container name is specified "spec.containers[2]" (container with
                              index 2 in this pod). This syntax is chosen only to have some well-defined way of
                              referencing a part of an object.
                            type: string
                          kind:
                            description: |-
                              Kind of the referent.
                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                            type: string
                          name:
                            description: |-
                              Name of the referent.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                            type: string
                          namespace:
                            description: |-
                              Namespace of the referent.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                            type: string
                          resourceVersion:
                            description: |-
                              Specific resourceVersion to which this reference is made, if any.
                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                            type: string
                          uid:
                            description: |-
                              UID of the referent.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      machineNaming:
                        description: machineNaming chooses the names of new Machines.
                        minProperties: 1
                        properties:
                          template:
                            description: |-
                              template is a Go template over .cluster.name, .controlPlane.name and .random, and must use .random.
                              The default is "{{ .controlPlane.name }}-{{ .random }}". A change replaces nothing.
                            maxLength: 256
                            minLength: 1
                            type: string
                        type: object
                      machineTemplate:
                        description: machineTemplate describes the Machines that the
                          servers run on.
                        properties:
                          infrastructureRef:
                            description: |-
                              infrastructureRef names the infrastructure machine template, in the same namespace, to clone for each server.
                              A control plane needs it. A template does not, because its ClusterClass supplies it.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          metadata:
                            description: metadata is kept on each Machine, its infrastructure
                              machine and its RKE2Config.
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
                          nodeDeletionTimeout:
                            description: nodeDeletionTimeout limits the attempts to
                              delete the Node. Zero means no limit.
                            type: string
                          nodeDrainTimeout:
                            description: nodeDrainTimeout limits the eviction of pods.
                              Zero means no limit.
                            type: string
                          nodeVolumeDetachTimeout:
                            description: nodeVolumeDetachTimeout limits the wait for
                              volumes to detach. Zero means no limit.
                            type: string
                          readinessGates:
                            description: readinessGates are further conditions that
                              a Machine needs in order to be Ready.
                            items:
                              description: MachineReadinessGate contains the type
                                of a Machine condition to be used as a readiness gate.
                              properties:
                                conditionType:
                                  description: |-
                                    conditionType refers to a condition with matching type in the Machine's condition list.
                                    If the conditions doesn't exist, it will be treated as unknown.
                                    Note: Both Cluster API conditions or conditions added by 3rd party controllers can be used as readiness gates.
                                  maxLength: 316
                                  minLength: 1
                                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                                  type: string
                                polarity:
                                  description: |-
                                    polarity of the conditionType specified in this readinessGate.
                                    Valid values are Positive, Negative and omitted.
                                    When omitted, the default behaviour will be Positive.
                                    A positive polarity means that the condition should report a true status under normal conditions.
                                    A negative polarity means that the condition should report a false status under normal conditions.
                                  enum:
                                  - Positive
                                  - Negative
                                  type: string
                              required:
                              - conditionType
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-map-keys:
                            - conditionType
                            x-kubernetes-list-type: map
                          taints:
                            description: taints are put on each server's Node by Cluster
                              API.
                            items:
                              description: MachineTaint defines a taint equivalent
                                to corev1.Taint, but additionally having a propagation
                                field.
                              properties:
                                effect:
                                  description: effect is the effect for the taint.
                                    Valid values are NoSchedule, PreferNoSchedule
                                    and NoExecute.
                                  enum:
                                  - NoSchedule
                                  - PreferNoSchedule
                                  - NoExecute
                                  type: string
                                key:
                                  description: |-
                                    key is the taint key to be applied to a node.
                                    Must be a valid qualified name of maximum size 63 characters
                                    with an optional subdomain prefix of maximum size 253 characters,
                                    separated by a `/`.
                                  maxLength: 317
                                  minLength: 1
                                  pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                                  type: string
                                propagation:
                                  description: |-
                                    propagation defines how this taint should be propagated to nodes.
                                    Valid values are 'Always' and 'OnInitialization'.
                                    Always: The taint will be continuously reconciled. If it is not set for a node, it will be added during reconciliation.
                                    OnInitialization: The taint will be added during node initialization. If it gets removed from the node later on it will not get added again.
                                  enum:
                                  - Always
                                  - OnInitialization
                                  type: string
                                value:
                                  description: |-
                                    value is the taint value corresponding to the taint key.
                                    It must be a valid label value of maximum size 63 characters.
                                  maxLength: 63
                                  minLength: 1
                                  pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                                  type: string
                              required:
                              - effect
                              - key
                              - propagation
                              type: object
                            maxItems: 64
                            type: array
                            x-kubernetes-list-map-keys:
                            - key
                            - effect
                            x-kubernetes-list-type: map
                        type: object
                      maintenance:
                        description: maintenance says when servers may be disturbed,
                          and how etcd is looked after.
                        minProperties: 1
                        properties:
                          defragmentation:
                            description: defragmentation gives the unused space of
                              etcd's databases back, and clears a NOSPACE alarm once
                              there is room.
                            properties:
                              minUnusedPercent:
                                description: minUnusedPercent is how much of a database
                                  must be unused, from 10 to 90. Less than 8 MiB is
                                  never worth it.
                                format: int32
                                maximum: 90
                                minimum: 10
                                type: integer
                            required:
                            - minUnusedPercent
                            type: object
                          inPlace:
                            description: |-
                              inPlace has Drover's updater change RKE2's version and configuration on the running servers and workers.
                              Without it, they are replaced.
                            properties:
                              allowAPIPause:
                                description: allowAPIPause lets a cluster of one or
                                  two servers be updated, though its API stops while
                                  a server restarts.
                                type: boolean
                              artifactURL:
                                description: |-
                                  artifactURL is a mirror of RKE2's releases, with a folder for each version. The default is RKE2's own releases
                                  or, for an air-gapped node, its folder /opt/rke2-artifacts. It cannot hold credentials.
                                maxLength: 1024
                                pattern: ^https?://[^@?#$\s]+$
                                type: string
                              healthTimeoutSeconds:
                                description: |-
                                  healthTimeoutSeconds is how long a restarted node has to become healthy before its host undoes the update.
                                  The default is 600.
                                format: int32
                                maximum: 86400
                                minimum: 30
                                type: integer
                              policy:
                                description: |-
                                  policy says what happens to a server whose change cannot be made in place. With Prefer it is replaced. With
                                  Require the rollout waits. Repairs, scaling and workers are the same under both.
                                enum:
                                - Prefer
                                - Require
                                type: string
                            required:
                            - policy
                            type: object
                          snapshots:
                            description: snapshots configures the snapshots that Drover
                              itself saves to serverConfig.etcd.backupConfig.s3.
                            minProperties: 1
                            properties:
                              beforeUpgrade:
                                description: beforeUpgrade holds each change of version
                                  until a snapshot has been saved and verified.
                                type: boolean
                              retention:
                                description: retention is how many of Drover's snapshots
                                  of this cluster to keep. Unset, all are kept.
                                format: int32
                                minimum: 1
                                type: integer
                            type: object
                          windows:
                            description: |-
                              windows are the times at which the replacement, update or defragmentation of a server may begin. Without any,
                              it always may. Scaling and remediation never wait for one.
                            items:
                              description: MaintenanceWindow is a span of time that
                                recurs.
                              properties:
                                duration:
                                  description: duration is how long it stays open,
                                    such as "4h". The least is a minute.
                                  pattern: ^([0-9]{1,5}(h|m|s)){1,3}$
                                  type: string
                                schedule:
                                  description: schedule is when the window opens,
                                    as a cron expression of five fields, such as "0
                                    2 * * SAT".
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                timeZone:
                                  description: timeZone is that of the schedule, by
                                    its IANA name, such as "Europe/Berlin". The default
                                    is UTC.
                                  maxLength: 256
                                  type: string
                              required:
                              - duration
                              - schedule
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      manifestsConfigMapReference:
                        description: manifestsConfigMapReference names a ConfigMap
                          of manifests for RKE2 to apply to the cluster.
                        properties:
                          apiVersion:
                            description: API version of the referent.
                            type: string
                          fieldPath:
                            description: |-
                              If referring to a piece of an object instead of an entire object, this string
                              should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                              For example, if the object reference is to a container within a pod, this would take on a value like:
                              "spec.containers{name}" (where "name" refers to the name of the container that triggered
                              the event) or if no container name is specified "spec.containers[2]" (container with
                              index 2 in this pod). This syntax is chosen only to have some well-defined way of
                              referencing a part of an object.
                            type: string
                          kind:
                            description: |-
                              Kind of the referent.
                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                            type: string
                          name:
                            description: |-
                              Name of the referent.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                            type: string
                          namespace:
                            description: |-
                              Namespace of the referent.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                            type: string
                          resourceVersion:
                            description: |-
                              Specific resourceVersion to which this reference is made, if any.
                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                            type: string
                          uid:
                            description: |-
                              UID of the referent.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      nodeDrainTimeout:
                        description: nodeDrainTimeout stands in for machineTemplate.nodeDrainTimeout,
                          which is preferred.
                        type: string
                      postRKE2Commands:
                        description: postRKE2Commands run in order, in the same shell,
                          once RKE2 has started.
                        items:
                          type: string
                        type: array
                      preRKE2Commands:
                        description: preRKE2Commands run in order, in one shell, before
                          RKE2 is installed.
                        items:
                          type: string
                        type: array
                      privateRegistriesConfig:
                        description: privateRegistriesConfig becomes /etc/rancher/rke2/registries.yaml.
                        properties:
                          configs:
                            additionalProperties:
                              description: RegistryConfig holds what is needed to
                                connect to one registry.
                              properties:
                                authSecret:
                                  description: authSecret names a Secret with the
                                    keys username and password, or the key identity-token.
                                  properties:
                                    apiVersion:
                                      description: API version of the referent.
                                      type: string
                                    fieldPath:
                                      description: |-
                                        If referring to a piece of an object instead of an entire object, this string
                                        should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                        For example, if the object reference is to a container within a pod, this would take on a value like:
                                        "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                        the event) or if no container name is specified "spec.containers[2]" (container with
                                        index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                        referencing a part of an object.
                                      type: string
                                    kind:
                                      description: |-
                                        Kind of the referent.
                                        More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                      type: string
                                    name:
                                      description: |-
                                        Name of the referent.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    namespace:
                                      description: |-
                                        Namespace of the referent.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                      type: string
                                    resourceVersion:
                                      description: |-
                                        Specific resourceVersion to which this reference is made, if any.
                                        More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                      type: string
                                    uid:
                                      description: |-
                                        UID of the referent.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                tls:
                                  description: tls secures the connection.
                                  properties:
                                    insecureSkipVerify:
                                      description: insecureSkipVerify accepts any
                                        certificate from the registry.
                                      type: boolean
                                    tlsConfigSecret:
                                      description: tlsConfigSecret names a Secret
                                        with the CA to trust in ca.crt, and a client
                                        certificate in tls.crt and tls.key.
                                      properties:
                                        apiVersion:
                                          description: API version of the referent.
                                          type: string
                                        fieldPath:
                                          description: |-
                                            If referring to a piece of an object instead of an entire object, this string
                                            should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                            For example, if the object reference is to a container within a pod, this would take on a value like:
                                            "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                            the event) or if no container name is specified "spec.containers[2]" (container with
                                            index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                            referencing a part of an object.
                                          type: string
                                        kind:
                                          description: |-
                                            Kind of the referent.
                                            More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                          type: string
                                        name:
                                          description: |-
                                            Name of the referent.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                          type: string
                                        namespace:
                                          description: |-
                                            Namespace of the referent.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                          type: string
                                        resourceVersion:
                                          description: |-
                                            Specific resourceVersion to which this reference is made, if any.
                                            More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                          type: string
                                        uid:
                                          description: |-
                                            UID of the referent.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                          type: string
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                              type: object
                            description: configs is keyed by the host that is contacted.
                              Each entry needs authSecret or tls.
                            type: object
                          mirrors:
                            additionalProperties:
                              description: Mirror redirects the pulls from one registry.
                              properties:
                                endpoint:
                                  description: endpoint lists the URLs to try, in
                                    order.
                                  items:
                                    type: string
                                  type: array
                                rewrite:
                                  additionalProperties:
                                    type: string
                                  description: rewrite maps regular expressions over
                                    repository names to their replacements.
                                  type: object
                              type: object
                            description: mirrors is keyed by the registry that an
                              image's name mentions, or by "*" for all.
                            type: object
                        type: object
                      registrationAddress:
                        description: registrationAddress is the host at which new
                          nodes join if registrationMethod is "address".
                        type: string
                      registrationMethod:
                        description: registrationMethod chooses the address at which
                          new nodes join.
                        enum:
                        - internal-first
                        - internal-only-ips
                        - external-only-ips
                        - address
                        - control-plane-endpoint
                        - ""
                        type: string
                      remediationStrategy:
                        description: remediationStrategy limits how often servers
                          that fail a MachineHealthCheck are replaced.
                        properties:
                          maxRetry:
                            description: maxRetry is how many times in a row a failed
                              replacement is itself replaced. Unset, there is no limit.
                            format: int32
                            type: integer
                          minHealthyPeriod:
                            description: minHealthyPeriod is how long after a remediation
                              a new failure still counts as its retry. The default
                              is "1h".
                            type: string
                          retryPeriod:
                            description: retryPeriod is the least time between a remediation
                              and its retry, such as "10m". The default is none.
                            type: string
                        type: object
                      replicas:
                        description: replicas is the number of servers, from 1 to
                          15. It has no effect in a template.
                        format: int32
                        type: integer
                      restore:
                        description: restore asks to start the cluster again from
                          a snapshot. It has no effect in a template.
                        properties:
                          allowUnreachable:
                            description: |-
                              allowUnreachable restores a cluster that cannot be reached, unless it shows a quorum after all. Silence does not
                              prove that quorum is lost, so check the servers first.
                            type: boolean
                          force:
                            description: force restores even a cluster that has quorum.
                            type: boolean
                          requestedAt:
                            description: |-
                              requestedAt identifies the request. It is answered once, only if it is later than every earlier request, and
                              is refused unless the restore can begin within an hour of it.
                            format: date-time
                            type: string
                          snapshot:
                            description: snapshot is the name of a snapshot in the
                              folder of serverConfig.etcd.backupConfig.s3.
                            maxLength: 512
                            pattern: ^[A-Za-z0-9][A-Za-z0-9._+-]*$
                            type: string
                        required:
                        - requestedAt
                        - snapshot
                        type: object
                      rollout:
                        description: rollout replaces servers that match the spec,
                          by date or ahead of the expiry of their certificates.
                        minProperties: 1
                        properties:
                          after:
                            description: after is a time. Once it has passed, every
                              server that was created before it is replaced.
                            format: date-time
                            type: string
                          before:
                            description: before replaces servers ahead of a deadline.
                            minProperties: 1
                            properties:
                              certificatesExpiryDays:
                                description: certificatesExpiryDays replaces a server
                                  when its certificates have this many days left,
                                  from 7 to 364.
                                format: int32
                                minimum: 7
                                type: integer
                            type: object
                        type: object
                      rolloutStrategy:
                        description: rolloutStrategy says how outdated servers are
                          replaced.
                        properties:
                          rollingUpdate:
                            description: rollingUpdate tunes that strategy.
                            properties:
                              maxSurge:
                                anyOf:
                                - type: integer
                                - type: string
                                description: |-
                                  maxSurge is 1, the default, to add the new server before the old one leaves. It is 0 to remove the old one
                                  first, which needs no spare machine. The only server of a cluster is never removed first.
                                x-kubernetes-int-or-string: true
                            type: object
                          type:
                            description: type is RollingUpdate, the only strategy
                              and the default.
                            type: string
                        type: object
                      serverConfig:
                        description: serverConfig holds the RKE2 options that only
                          servers have.
                        properties:
                          advertiseAddress:
                            description: advertiseAddress is the address that the
                              API server publishes to the cluster.
                            type: string
                          auditPolicySecret:
                            description: auditPolicySecret names a Secret whose key
                              audit-policy.yaml is the API server's audit policy.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          bindAddress:
                            description: bindAddress is the local address on which
                              the server listens.
                            type: string
                          cloudControllerManager:
                            description: cloudControllerManager customizes the pod
                              of RKE2's own cloud controller.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          cloudProviderConfigMap:
                            description: cloudProviderConfigMap names a ConfigMap
                              whose key cloud-config configures that provider, on
                              workers too.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          cloudProviderName:
                            description: cloudProviderName selects the cloud provider,
                              for servers and workers alike.
                            type: string
                          clusterDNS:
                            description: clusterDNS is the Service address of the
                              cluster's DNS. It is fixed once the cluster exists.
                            type: string
                          clusterDomain:
                            description: clusterDomain is the DNS suffix of Services.
                              It is fixed once the cluster exists.
                            type: string
                          cni:
                            description: cni is the network plugin that RKE2 installs.
                              RKE2's default is canal.
                            enum:
                            - none
                            - calico
                            - canal
                            - cilium
                            type: string
                          cniMultusEnable:
                            description: cniMultusEnable installs Multus in front
                              of cni, which must then be set.
                            type: boolean
                          disableComponents:
                            description: disableComponents leaves out parts of RKE2.
                            properties:
                              kubernetesComponents:
                                description: kubernetesComponents are static pods
                                  not to run. The choice for cloudController is fixed
                                  once the cluster exists.
                                items:
                                  description: KubernetesComponent is a static pod
                                    that can be turned off.
                                  enum:
                                  - scheduler
                                  - kubeProxy
                                  - cloudController
                                  type: string
                                type: array
                              pluginComponents:
                                description: pluginComponents are packaged charts
                                  not to install.
                                items:
                                  description: PluginComponent is a chart that RKE2
                                    packages.
                                  enum:
                                  - rke2-coredns
                                  - rke2-ingress-nginx
                                  - rke2-metrics-server
                                  - rke2-snapshot-controller
                                  - rke2-snapshot-controller-crd
                                  - rke2-snapshot-validation-webhook
                                  - rke2-traefik
                                  - rke2-traefik-crd
                                  type: string
                                type: array
                            type: object
                          embeddedRegistry:
                            description: embeddedRegistry lets nodes pull images from
                              each other. It is fixed once the cluster exists.
                            type: boolean
                          etcd:
                            description: etcd configures the embedded etcd.
                            properties:
                              backupConfig:
                                description: backupConfig configures the snapshots
                                  that RKE2 takes on a schedule.
                                properties:
                                  directory:
                                    description: directory is where each server stores
                                      its snapshots.
                                    type: string
                                  disableAutomaticSnapshots:
                                    description: disableAutomaticSnapshots turns the
                                      schedule off.
                                    type: boolean
                                  retention:
                                    description: 'retention is how many snapshots
                                      to keep: a number, written as a string.'
                                    type: string
                                  s3:
                                    description: s3 uploads the snapshots to an object
                                      store too.
                                    properties:
                                      bucket:
                                        description: bucket receives the snapshots.
                                        type: string
                                      endpoint:
                                        description: endpoint is the store's host,
                                          with its port if needed.
                                        type: string
                                      endpointCAsecret:
                                        description: endpointCAsecret names a Secret
                                          whose key ca.pem is the CA that signed the
                                          store's certificate.
                                        properties:
                                          apiVersion:
                                            description: API version of the referent.
                                            type: string
                                          fieldPath:
                                            description: |-
                                              If referring to a piece of an object instead of an entire object, this string
                                              should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                              For example, if the object reference is to a container within a pod, this would take on a value like:
                                              "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                              the event) or if no container name is specified "spec.containers[2]" (container with
                                              index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                              referencing a part of an object.
                                            type: string
                                          kind:
                                            description: |-
                                              Kind of the referent.
                                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                            type: string
                                          name:
                                            description: |-
                                              Name of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                            type: string
                                          namespace:
                                            description: |-
                                              Namespace of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                            type: string
                                          resourceVersion:
                                            description: |-
                                              Specific resourceVersion to which this reference is made, if any.
                                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                            type: string
                                          uid:
                                            description: |-
                                              UID of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      enforceSslVerify:
                                        description: |-
                                          enforceSslVerify checks the store's certificate. That is also done with endpointCAsecret, and by default in a
                                          cluster that Drover founds. Otherwise any certificate is accepted.
                                        type: boolean
                                      folder:
                                        description: folder is a prefix inside the
                                          bucket.
                                        type: string
                                      region:
                                        description: region is the bucket's region.
                                        type: string
                                      s3CredentialSecret:
                                        description: |-
                                          s3CredentialSecret names a Secret with the keys aws_access_key_id and aws_secret_access_key.
                                          Without it, the machine's own identity is used.
                                        properties:
                                          apiVersion:
                                            description: API version of the referent.
                                            type: string
                                          fieldPath:
                                            description: |-
                                              If referring to a piece of an object instead of an entire object, this string
                                              should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                              For example, if the object reference is to a container within a pod, this would take on a value like:
                                              "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                              the event) or if no container name is specified "spec.containers[2]" (container with
                                              index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                              referencing a part of an object.
                                            type: string
                                          kind:
                                            description: |-
                                              Kind of the referent.
                                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                            type: string
                                          name:
                                            description: |-
                                              Name of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                            type: string
                                          namespace:
                                            description: |-
                                              Namespace of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                            type: string
                                          resourceVersion:
                                            description: |-
                                              Specific resourceVersion to which this reference is made, if any.
                                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                            type: string
                                          uid:
                                            description: |-
                                              UID of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    required:
                                    - endpoint
                                    type: object
                                  scheduleCron:
                                    description: scheduleCron is the schedule, as
                                      a cron expression.
                                    type: string
                                  snapshotName:
                                    description: snapshotName is the prefix of each
                                      snapshot's name.
                                    type: string
                                type: object
                              customConfig:
                                description: customConfig customizes the etcd pod.
                                properties:
                                  extraArgs:
                                    description: extraArgs adds command-line flags,
                                      each written flag=value.
                                    items:
                                      type: string
                                    type: array
                                  extraEnv:
                                    additionalProperties:
                                      type: string
                                    description: extraEnv adds environment variables
                                      to the component's pod.
                                    type: object
                                  extraMounts:
                                    additionalProperties:
                                      type: string
                                    description: extraMounts maps paths on the host
                                      to paths in the component's pod.
                                    type: object
                                  overrideImage:
                                    description: overrideImage replaces the component's
                                      image.
                                    type: string
                                type: object
                              exposeMetrics:
                                description: exposeMetrics serves etcd's metrics on
                                  the node's address, and not only on loopback.
                                type: boolean
                            type: object
                          externalDatastoreSecret:
                            description: |-
                              externalDatastoreSecret names a Secret that describes a datastore to use in place of the embedded etcd: its key
                              endpoint, and optionally ca.pem, cert.pem and key.pem. A cluster cannot switch between the two kinds.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          extraConfig:
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                            description: |-
                              extraConfig passes further options to the servers' config.yaml, under RKE2's own names.
                              Options that Drover sets to join the node, such as server and token, are refused.
                            type: object
                          ingressController:
                            description: ingressController lists the ingress controllers
                              that RKE2 installs.
                            items:
                              description: IngressController is an ingress controller
                                that RKE2 packages.
                              enum:
                              - none
                              - traefik
                              - ingress-nginx
                              type: string
                            type: array
                          kubeAPIServer:
                            description: kubeAPIServer customizes the kube-apiserver
                              pod.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          kubeControllerManager:
                            description: kubeControllerManager customizes the kube-controller-manager
                              pod.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          kubeScheduler:
                            description: kubeScheduler customizes the kube-scheduler
                              pod.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          pauseImage:
                            description: pauseImage names the image of pod sandboxes.
                              Setting it gives a warning that says how it is treated.
                            type: string
                          secretsEncryption:
                            description: secretsEncryption chooses how Secrets are
                              encrypted in the datastore.
                            properties:
                              encryptionKeySecret:
                                description: encryptionKeySecret names a Secret whose
                                  key encryptionKey is used in place of a key that
                                  RKE2 generates.
                                properties:
                                  apiVersion:
                                    description: API version of the referent.
                                    type: string
                                  fieldPath:
                                    description: |-
                                      If referring to a piece of an object instead of an entire object, this string
                                      should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                      For example, if the object reference is to a container within a pod, this would take on a value like:
                                      "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                      the event) or if no container name is specified "spec.containers[2]" (container with
                                      index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                      referencing a part of an object.
                                    type: string
                                  kind:
                                    description: |-
                                      Kind of the referent.
                                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                    type: string
                                  name:
                                    description: |-
                                      Name of the referent.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  namespace:
                                    description: |-
                                      Namespace of the referent.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                    type: string
                                  resourceVersion:
                                    description: |-
                                      Specific resourceVersion to which this reference is made, if any.
                                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                    type: string
                                  uid:
                                    description: |-
                                      UID of the referent.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                    type: string
                                type: object
                                x-kubernetes-map-type: atomic
                              provider:
                                description: provider is the cipher. RKE2's default
                                  is aescbc. It is fixed once the cluster exists.
                                enum:
                                - aescbc
                                - secretbox
                                type: string
                            type: object
                          serviceNodePortRange:
                            description: serviceNodePortRange is the span of ports
                              for NodePort Services, such as "30000-32767".
                            type: string
                          supervisorMetrics:
                            description: supervisorMetrics serves RKE2's own metrics
                              on the supervisor port. It is fixed once the cluster
                              exists.
                            type: boolean
                          tlsSan:
                            description: tlsSan adds names and addresses to the serving
                              certificate. The control-plane endpoint is always among
                              them.
                            items:
                              type: string
                            type: array
                        type: object
                      version:
                        description: version is the RKE2 release to run, such as v1.34.3+rke2r1.
                          It has no effect in a template.
                        pattern: (v\d\.\d{2}\.\d+\+rke2r\d)|^$
                        type: string
                    required:
                    - rolloutStrategy
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
          status:
            description: status is never set, and is not stored.
            properties:
              availableServerIPs:
                description: availableServerIPs are the hosts at which a new node
                  can join.
                items:
                  type: string
                type: array
              blockers:
                description: blockers is all that holds the control plane back, the
                  most urgent first. The Waiting condition tells the same in words.
                items:
                  description: Blocker is one thing that a control plane waits for.
                  properties:
                    action:
                      description: action is the step that has failed, if one has.
                        It is the reason of that step's Event.
                      type: string
                    machine:
                      description: machine is the Machine that the wait concerns,
                        if one does.
                      type: string
                    reason:
                      description: reason is one of the reasons of the Waiting condition.
                      type: string
                    until:
                      description: until says what ends the wait.
                      type: string
                    what:
                      description: what says what is wrong.
                      type: string
                  required:
                  - reason
                  - until
                  - what
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              conditions:
                description: 'conditions is never set: see v1beta2.conditions.'
                items:
                  description: Condition defines an observation of a Cluster API resource
                    operational state.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed. If that is not known, then using the time when
                        the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This field may be empty.
                      maxLength: 10240
                      minLength: 1
                      type: string
                    reason:
                      description: |-
                        reason is the reason for the condition's last transition in CamelCase.
                        The specific API may choose whether or not this field is considered a guaranteed API.
                        This field may be empty.
                      maxLength: 256
                      minLength: 1
                      type: string
                    severity:
                      description: |-
                        severity provides an explicit classification of Reason code, so the users or machines can immediately
                        understand the current situation and act accordingly.
                        The Severity field MUST be set only when Status=False.
                      maxLength: 32
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: |-
                        type of condition in CamelCase or in foo.example.com/CamelCase.
                        Many .condition.type values are consistent across resources like Available, but because arbitrary conditions
                        can be useful (see .node.status.conditions), the ability to deconflict is important.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - lastTransitionTime
                  - status
                  - type
                  type: object
                type: array
              dataSecretName:
                description: dataSecretName is never set.
                type: string
              failureMessage:
                description: failureMessage is never set.
                type: string
              failureReason:
                description: failureReason is never set.
                type: string
              initialized:
                description: initialized turns true when the first server answers
                  requests, and stays true.
                type: boolean
              lastRemediation:
                description: lastRemediation is the latest replacement of an unhealthy
                  server.
                properties:
                  machine:
                    description: machine is the name of the Machine that was removed.
                    maxLength: 253
                    minLength: 1
                    type: string
                  retryCount:
                    description: retryCount is the number of replacements in a row
                      that had failed before.
                    type: integer
                  timestamp:
                    description: timestamp is when that was decided.
                    format: date-time
                    type: string
                required:
                - machine
                - retryCount
                - timestamp
                type: object
              lastSnapshot:
                description: lastSnapshot is the latest snapshot that Drover saved.
                properties:
                  name:
                    description: name is its name in the bucket's folder.
                    type: string
                  request:
                    description: request is the value of the latest snapshot-request
                      annotation that has been served.
                    type: string
                  time:
                    description: time is when it was verified.
                    format: date-time
                    type: string
                  version:
                    description: version is what spec.version was then.
                    type: string
                required:
                - name
                - time
                type: object
              manager:
                description: manager repeats the manager's flags that matter to a
                  forecast.
                minProperties: 1
                properties:
                  inPlaceUpdates:
                    description: inPlaceUpdates is true if it offers changes to a
                      runtime extension before it replaces a Machine.
                    type: boolean
                  maxConcurrentRollouts:
                    description: maxConcurrentRollouts is how many of its control
                      planes may roll at once. Unset, there is no limit.
                    format: int32
                    type: integer
                  updater:
                    description: updater is true if it runs Drover's own updater.
                    type: boolean
                type: object
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              ready:
                description: ready is true while the Available condition is.
                type: boolean
              readyReplicas:
                description: readyReplicas repeats v1beta2.readyReplicas.
                format: int32
                type: integer
              replicas:
                description: replicas counts the control plane's Machines.
                format: int32
                type: integer
              restore:
                description: restore is the answer to the latest spec.restore.
                properties:
                  copy:
                    description: copy names the object in the bucket's folder from
                      which the first new server starts. It is removed at the end.
                    type: string
                  founder:
                    description: founder is the Machine that was given the copy. If
                      it is deleted, the next one gets a new copy.
                    type: string
                  message:
                    description: message says why the request was refused, or why
                      workers must be replaced.
                    type: string
                  phase:
                    description: phase is Refused, or else Clearing, Founding, Tidying
                      and Completed in turn.
                    type: string
                  requestedAt:
                    description: requestedAt is the request's.
                    format: date-time
                    type: string
                  since:
                    description: since is when the phase began.
                    format: date-time
                    type: string
                  snapshot:
                    description: snapshot is the request's.
                    type: string
                  workersToReplace:
                    description: workersToReplace names the worker Machines that did
                      not work when the restore completed, 1000 at most.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                required:
                - phase
                - requestedAt
                - since
                - snapshot
                type: object
              selector:
                description: selector matches the control plane's Machines.
                type: string
              unavailableReplicas:
                description: unavailableReplicas counts the Machines that are not
                  available.
                format: int32
                type: integer
              updatedReplicas:
                description: updatedReplicas repeats v1beta2.upToDateReplicas.
                format: int32
                type: integer
              v1beta2:
                description: v1beta2 holds the fields that v1beta2 has directly under
                  status.
                properties:
                  availableReplicas:
                    description: availableReplicas counts the Machines whose Available
                      condition is true.
                    format: int32
                    type: integer
                  conditions:
                    description: conditions report health and progress.
                    items:
                      description: Condition contains details for one aspect of the
                        current state of this API Resource.
                      properties:
                        lastTransitionTime:
                          description: |-
                            lastTransitionTime is the last time the condition transitioned from one status to another.
                            This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                          format: date-time
                          type: string
                        message:
                          description: |-
                            message is a human readable message indicating details about the transition.
                            This may be an empty string.
                          maxLength: 32768
                          type: string
                        observedGeneration:
                          description: |-
                            observedGeneration represents the .metadata.generation that the condition was set based upon.
                            For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                            with respect to the current state of the instance.
                          format: int64
                          minimum: 0
                          type: integer
                        reason:
                          description: |-
                            reason contains a programmatic identifier indicating the reason for the condition's last transition.
                            Producers of specific condition types may define expected values and meanings for this field,
                            and whether the values are considered a guaranteed API.
                            The value should be a CamelCase string.
                            This field may not be empty.
                          maxLength: 1024
                          minLength: 1
                          pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                          type: string
                        status:
                          description: status of the condition, one of True, False,
                            Unknown.
                          enum:
                          - "True"
                          - "False"
                          - Unknown
                          type: string
                        type:
                          description: type of condition in CamelCase or in foo.example.com/CamelCase.
                          maxLength: 316
                          pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                          type: string
                      required:
                      - lastTransitionTime
                      - message
                      - reason
                      - status
                      - type
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - type
                    x-kubernetes-list-type: map
                  readyReplicas:
                    description: readyReplicas counts the Machines whose Ready condition
                      is true.
                    format: int32
                    type: integer
                  upToDateReplicas:
                    description: upToDateReplicas counts the Machines whose UpToDate
                      condition is true.
                    format: int32
                    type: integer
                type: object
              version:
                description: version is the oldest RKE2 release among the servers.
                type: string
              versions:
                description: versions counts the servers on each release, oldest release
                  first.
                items:
                  description: StatusVersion groups version-related status information.
                  properties:
                    replicas:
                      description: replicas is the number of replicas at this version.
                      format: int32
                      minimum: 1
                      type: integer
                    version:
                      description: version is the Kubernetes version.
                      maxLength: 256
                      minLength: 1
                      type: string
                  required:
                  - version
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: RKE2ControlPlaneTemplate is the pattern from which a ClusterClass
          makes the control plane of each of its clusters.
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
            description: spec holds the template.
            properties:
              template:
                description: template is the control plane to make. Its replicas and
                  version come from the Cluster's topology.
                properties:
                  metadata:
                    description: metadata gives the control plane labels and annotations.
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
                    description: spec becomes the spec of the control plane.
                    properties:
                      agentConfig:
                        description: 'agentConfig configures the node itself: kubelet,
                          container runtime and installation.'
                        properties:
                          additionalUserData:
                            description: additionalUserData is merged into the bootstrap
                              data.
                            properties:
                              config:
                                description: |-
                                  config is a whole document: cloud-config, or Butane if the format is ignition.
                                  Of a cloud-config, the keys runcmd, write_files and ntp are left out.
                                type: string
                              data:
                                additionalProperties:
                                  type: string
                                description: data gives top-level cloud-config keys
                                  one by one, each value as YAML. It does not apply
                                  to Ignition.
                                type: object
                              strict:
                                description: strict treats Butane's warnings as errors.
                                type: boolean
                            type: object
                            x-kubernetes-validations:
                            - message: set config or data, not both
                              rule: '!(has(self.config) && has(self.data))'
                          airGapped:
                            description: |-
                              airGapped installs with /opt/install.sh from /opt/rke2-artifacts, which the machine image must contain.
                              The artifacts then decide which version is installed.
                            type: boolean
                          airGappedChecksum:
                            description: airGappedChecksum is the SHA-256 of the sha256sum
                              file in /opt/rke2-artifacts. A mismatch stops the installation.
                            type: string
                          cisProfile:
                            description: |-
                              cisProfile hardens the node to a CIS benchmark, and prepares the host's etcd user and kernel parameters for it.
                              Current RKE2 releases take only "cis".
                            enum:
                            - cis
                            - cis-1.23
                            - cis-1.5
                            - cis-1.6
                            type: string
                          containerRuntimeEndpoint:
                            description: containerRuntimeEndpoint is the CRI socket
                              of a runtime to use in place of RKE2's containerd.
                            type: string
                          dataDir:
                            description: dataDir is where RKE2 keeps its state. RKE2's
                              default is /var/lib/rancher/rke2.
                            type: string
                          enableContainerdSElinux:
                            description: enableContainerdSElinux turns on SELinux
                              support in containerd.
                            type: boolean
                          extraConfig:
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                            description: |-
                              extraConfig passes further options to RKE2's config.yaml, under RKE2's own names.
                              Options that Drover sets to join the node, such as server and token, are refused.
                            type: object
                          format:
                            description: format is the language of the bootstrap data.
                              The default is cloud-config.
                            enum:
                            - cloud-config
                            - ignition
                            type: string
                          imageCredentialProviderConfigMap:
                            description: |-
                              imageCredentialProviderConfigMap configures the kubelet's credential plugins. Its key credential-config.yaml
                              holds their configuration, and its key credential-provider-binaries the folder in which they are installed.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          kubeProxy:
                            description: kubeProxy customizes the kube-proxy pod.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          kubelet:
                            description: kubelet customizes the kubelet. It is no
                              pod, so only extraArgs applies.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          kubeletPath:
                            description: kubeletPath is a kubelet binary on the host
                              to run in place of RKE2's.
                            type: string
                          loadBalancerPort:
                            description: loadBalancerPort is the local port through
                              which the node reaches the servers. RKE2's default is
                              6444.
                            type: integer
                          nodeAnnotations:
                            additionalProperties:
                              type: string
                            description: nodeAnnotations are added to the Nodes of
                              a control plane. Workers do not get them.
                            type: object
                          nodeLabels:
                            description: nodeLabels, each written key=value, are set
                              when the Node registers.
                            items:
                              type: string
                            type: array
                          nodeName:
                            description: nodeName has no effect, and setting it gives
                              a warning. A Node takes the name of its host.
                            type: string
                          nodeTaints:
                            description: nodeTaints, each written key=value:effect,
                              are set when the Node registers.
                            items:
                              type: string
                            type: array
                          ntp:
                            description: ntp sets up time synchronization.
                            properties:
                              enabled:
                                description: 'enabled has no effect: servers alone
                                  decides.'
                                type: boolean
                              servers:
                                description: servers are the time sources. Listing
                                  any turns synchronization on.
                                items:
                                  type: string
                                type: array
                            type: object
                          podSecurityAdmissionConfigFile:
                            description: podSecurityAdmissionConfigFile is the path,
                              on the node, of a Pod Security admission configuration.
                            type: string
                          protectKernelDefaults:
                            description: protectKernelDefaults makes the kubelet refuse
                              to start, rather than change a kernel parameter.
                            type: boolean
                          resolvConf:
                            description: resolvConf names a ConfigMap whose key resolv.conf
                              is the resolver configuration that the kubelet gives
                              to pods.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          runtimeImage:
                            description: runtimeImage replaces the image from which
                              RKE2 unpacks containerd, the kubelet and its other binaries.
                            type: string
                          snapshotter:
                            description: snapshotter selects containerd's snapshotter.
                            type: string
                          systemDefaultRegistry:
                            description: systemDefaultRegistry is the registry from
                              which RKE2 pulls its own images.
                            type: string
                        type: object
                      files:
                        description: files are written before the first command runs.
                        items:
                          description: File is a file to write on the node.
                          properties:
                            content:
                              description: content is what the file holds.
                              type: string
                            contentFrom:
                              description: contentFrom takes the content from a Secret
                                or a ConfigMap, as it is when the bootstrap data is
                                rendered.
                              properties:
                                configMap:
                                  description: configMap selects a key of a ConfigMap.
                                  properties:
                                    key:
                                      description: key is the entry to read.
                                      type: string
                                    name:
                                      description: name is the object's name.
                                      type: string
                                    namespace:
                                      description: namespace is the object's namespace.
                                        The default is that of the referring object.
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                                secret:
                                  description: secret selects a key of a Secret.
                                  properties:
                                    key:
                                      description: key is the entry to read.
                                      type: string
                                    name:
                                      description: name is the object's name.
                                      type: string
                                    namespace:
                                      description: namespace is the object's namespace.
                                        The default is that of the referring object.
                                      type: string
                                  required:
                                  - key
                                  - name
                                  type: object
                              type: object
                              x-kubernetes-validations:
                              - message: set secret or configMap, not both
                                rule: '!(has(self.secret) && has(self.configMap))'
                            encoding:
                              description: encoding says how the content is packed.
                                Without it, the content is plain text.
                              enum:
                              - base64
                              - gzip
                              - gzip+base64
                              type: string
                            owner:
                              description: owner is written user:group. The default
                                is root:root.
                              type: string
                            path:
                              description: path is where the file goes.
                              type: string
                            permissions:
                              description: |-
                                permissions is the mode in octal. The default is "0644", or "0600" for content from a Secret, for
                                registries.yaml and in config.yaml.d.
                              type: string
                          required:
                          - path
                          type: object
                        type: array
                      gzipUserData:
                        description: gzipUserData compresses the bootstrap data, for
                          infrastructure that limits its size.
                        type: boolean
                      machineNaming:
                        description: machineNaming chooses the names of new Machines.
                        minProperties: 1
                        properties:
                          template:
                            description: |-
                              template is a Go template over .cluster.name, .controlPlane.name and .random, and must use .random.
                              The default is "{{ .controlPlane.name }}-{{ .random }}". A change replaces nothing.
                            maxLength: 256
                            minLength: 1
                            type: string
                        type: object
                      machineTemplate:
                        description: machineTemplate describes the Machines that the
                          servers run on.
                        properties:
                          metadata:
                            description: metadata is kept on each Machine, its infrastructure
                              machine and its RKE2Config. A change replaces nothing.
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
                            description: spec goes into each Machine's spec.
                            properties:
                              deletion:
                                description: deletion bounds the steps of a Machine's
                                  deletion.
                                minProperties: 1
                                properties:
                                  nodeDeletionTimeoutSeconds:
                                    description: nodeDeletionTimeoutSeconds limits
                                      the attempts to delete the Node. The default
                                      is 10, and 0 means no limit.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  nodeDrainTimeoutSeconds:
                                    description: nodeDrainTimeoutSeconds limits the
                                      eviction of pods. Unset or 0, a disruption budget
                                      holds it for as long as it lasts.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                  nodeVolumeDetachTimeoutSeconds:
                                    description: nodeVolumeDetachTimeoutSeconds limits
                                      the wait for volumes to detach. Unset or 0,
                                      there is no limit.
                                    format: int32
                                    minimum: 0
                                    type: integer
                                type: object
                              infrastructureRef:
                                description: |-
                                  infrastructureRef names the infrastructure machine template to clone for each server. A control plane needs it.
                                  A template does not, because its ClusterClass supplies it.
                                properties:
                                  apiGroup:
                                    description: |-
                                      apiGroup is the group of the resource being referenced.
                                      apiGroup must be fully qualified domain name.
                                      The corresponding version for this reference will be looked up from the contract
                                      labels of the corresponding CRD of the resource being referenced.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                  kind:
                                    description: |-
                                      kind of the resource being referenced.
                                      kind must consist of alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character.
                                    maxLength: 63
                                    minLength: 1
                                    pattern: ^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$
                                    type: string
                                  name:
                                    description: |-
                                      name of the resource being referenced.
                                      name must consist of lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character.
                                    maxLength: 253
                                    minLength: 1
                                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                                    type: string
                                required:
                                - apiGroup
                                - kind
                                - name
                                type: object
                              readinessGates:
                                description: readinessGates are further conditions
                                  that a Machine needs in order to be Ready.
                                items:
                                  description: MachineReadinessGate contains the type
                                    of a Machine condition to be used as a readiness
                                    gate.
                                  properties:
                                    conditionType:
                                      description: |-
                                        conditionType refers to a condition with matching type in the Machine's condition list.
                                        If the conditions doesn't exist, it will be treated as unknown.
                                        Note: Both Cluster API conditions or conditions added by 3rd party controllers can be used as readiness gates.
                                      maxLength: 316
                                      minLength: 1
                                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                                      type: string
                                    polarity:
                                      description: |-
                                        polarity of the conditionType specified in this readinessGate.
                                        Valid values are Positive, Negative and omitted.
                                        When omitted, the default behaviour will be Positive.
                                        A positive polarity means that the condition should report a true status under normal conditions.
                                        A negative polarity means that the condition should report a false status under normal conditions.
                                      enum:
                                      - Positive
                                      - Negative
                                      type: string
                                  required:
                                  - conditionType
                                  type: object
                                maxItems: 32
                                type: array
                                x-kubernetes-list-map-keys:
                                - conditionType
                                x-kubernetes-list-type: map
                              taints:
                                description: taints are put on each server's Node
                                  by Cluster API, which needs its MachineTaintPropagation
                                  gate for that.
                                items:
                                  description: MachineTaint defines a taint equivalent
                                    to corev1.Taint, but additionally having a propagation
                                    field.
                                  properties:
                                    effect:
                                      description: effect is the effect for the taint.
                                        Valid values are NoSchedule, PreferNoSchedule
                                        and NoExecute.
                                      enum:
                                      - NoSchedule
                                      - PreferNoSchedule
                                      - NoExecute
                                      type: string
                                    key:
                                      description: |-
                                        key is the taint key to be applied to a node.
                                        Must be a valid qualified name of maximum size 63 characters
                                        with an optional subdomain prefix of maximum size 253 characters,
                                        separated by a `/`.
                                      maxLength: 317
                                      minLength: 1
                                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/)?([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]$
                                      type: string
                                    propagation:
                                      description: |-
                                        propagation defines how this taint should be propagated to nodes.
                                        Valid values are 'Always' and 'OnInitialization'.
                                        Always: The taint will be continuously reconciled. If it is not set for a node, it will be added during reconciliation.
                                        OnInitialization: The taint will be added during node initialization. If it gets removed from the node later on it will not get added again.
                                      enum:
                                      - Always
                                      - OnInitialization
                                      type: string
                                    value:
                                      description: |-
                                        value is the taint value corresponding to the taint key.
                                        It must be a valid label value of maximum size 63 characters.
                                      maxLength: 63
                                      minLength: 1
                                      pattern: ^(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?$
                                      type: string
                                  required:
                                  - effect
                                  - key
                                  - propagation
                                  type: object
                                maxItems: 64
                                type: array
                                x-kubernetes-list-map-keys:
                                - key
                                - effect
                                x-kubernetes-list-type: map
                            type: object
                        type: object
                      maintenance:
                        description: maintenance says when servers may be disturbed,
                          and how etcd is looked after.
                        minProperties: 1
                        properties:
                          defragmentation:
                            description: defragmentation gives the unused space of
                              etcd's databases back, and clears a NOSPACE alarm once
                              there is room.
                            properties:
                              minUnusedPercent:
                                description: minUnusedPercent is how much of a database
                                  must be unused, from 10 to 90. Less than 8 MiB is
                                  never worth it.
                                format: int32
                                maximum: 90
                                minimum: 10
                                type: integer
                            required:
                            - minUnusedPercent
                            type: object
                          inPlace:
                            description: |-
                              inPlace has Drover's updater change RKE2's version and configuration on the running servers and workers.
                              Without it, they are replaced.
                            properties:
                              allowAPIPause:
                                description: allowAPIPause lets a cluster of one or
                                  two servers be updated, though its API stops while
                                  a server restarts.
                                type: boolean
                              artifactURL:
                                description: |-
                                  artifactURL is a mirror of RKE2's releases, with a folder for each version. The default is RKE2's own releases
                                  or, for an air-gapped node, its folder /opt/rke2-artifacts. It cannot hold credentials.
                                maxLength: 1024
                                pattern: ^https?://[^@?#$\s]+$
                                type: string
                              healthTimeoutSeconds:
                                description: |-
                                  healthTimeoutSeconds is how long a restarted node has to become healthy before its host undoes the update.
                                  The default is 600.
                                format: int32
                                maximum: 86400
                                minimum: 30
                                type: integer
                              policy:
                                description: |-
                                  policy says what happens to a server whose change cannot be made in place. With Prefer it is replaced. With
                                  Require the rollout waits. Repairs, scaling and workers are the same under both.
                                enum:
                                - Prefer
                                - Require
                                type: string
                            required:
                            - policy
                            type: object
                          snapshots:
                            description: snapshots configures the snapshots that Drover
                              itself saves to serverConfig.etcd.backupConfig.s3.
                            minProperties: 1
                            properties:
                              beforeUpgrade:
                                description: beforeUpgrade holds each change of version
                                  until a snapshot has been saved and verified.
                                type: boolean
                              retention:
                                description: retention is how many of Drover's snapshots
                                  of this cluster to keep. Unset, all are kept.
                                format: int32
                                minimum: 1
                                type: integer
                            type: object
                          windows:
                            description: |-
                              windows are the times at which the replacement, update or defragmentation of a server may begin. Without any,
                              it always may. Scaling and remediation never wait for one.
                            items:
                              description: MaintenanceWindow is a span of time that
                                recurs.
                              properties:
                                duration:
                                  description: duration is how long it stays open,
                                    such as "4h". The least is a minute.
                                  pattern: ^([0-9]{1,5}(h|m|s)){1,3}$
                                  type: string
                                schedule:
                                  description: schedule is when the window opens,
                                    as a cron expression of five fields, such as "0
                                    2 * * SAT".
                                  maxLength: 256
                                  minLength: 1
                                  type: string
                                timeZone:
                                  description: timeZone is that of the schedule, by
                                    its IANA name, such as "Europe/Berlin". The default
                                    is UTC.
                                  maxLength: 256
                                  type: string
                              required:
                              - duration
                              - schedule
                              type: object
                            maxItems: 32
                            type: array
                            x-kubernetes-list-type: atomic
                        type: object
                      manifestsConfigMapReference:
                        description: |-
                          manifestsConfigMapReference names a ConfigMap of manifests. Each key becomes a file in the folder that RKE2
                          applies to the cluster, on every new server.
                        properties:
                          apiVersion:
                            description: API version of the referent.
                            type: string
                          fieldPath:
                            description: |-
                              If referring to a piece of an object instead of an entire object, this string
                              should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                              For example, if the object reference is to a container within a pod, this would take on a value like:
                              "spec.containers{name}" (where "name" refers to the name of the container that triggered
                              the event) or if no container name is specified "spec.containers[2]" (container with
                              index 2 in this pod). This syntax is chosen only to have some well-defined way of
                              referencing a part of an object.
                            type: string
                          kind:
                            description: |-
                              Kind of the referent.
                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                            type: string
                          name:
                            description: |-
                              Name of the referent.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                            type: string
                          namespace:
                            description: |-
                              Namespace of the referent.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                            type: string
                          resourceVersion:
                            description: |-
                              Specific resourceVersion to which this reference is made, if any.
                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                            type: string
                          uid:
                            description: |-
                              UID of the referent.
                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                            type: string
                        type: object
                        x-kubernetes-map-type: atomic
                      postRKE2Commands:
                        description: postRKE2Commands run in order, in the same shell,
                          once RKE2 has started.
                        items:
                          type: string
                        type: array
                      preRKE2Commands:
                        description: preRKE2Commands run in order, in one shell, before
                          RKE2 is installed.
                        items:
                          type: string
                        type: array
                      privateRegistriesConfig:
                        description: privateRegistriesConfig becomes /etc/rancher/rke2/registries.yaml.
                        properties:
                          configs:
                            additionalProperties:
                              description: RegistryConfig holds what is needed to
                                connect to one registry.
                              properties:
                                authSecret:
                                  description: authSecret names a Secret with the
                                    keys username and password, or the key identity-token.
                                  properties:
                                    apiVersion:
                                      description: API version of the referent.
                                      type: string
                                    fieldPath:
                                      description: |-
                                        If referring to a piece of an object instead of an entire object, this string
                                        should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                        For example, if the object reference is to a container within a pod, this would take on a value like:
                                        "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                        the event) or if no container name is specified "spec.containers[2]" (container with
                                        index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                        referencing a part of an object.
                                      type: string
                                    kind:
                                      description: |-
                                        Kind of the referent.
                                        More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                      type: string
                                    name:
                                      description: |-
                                        Name of the referent.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                      type: string
                                    namespace:
                                      description: |-
                                        Namespace of the referent.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                      type: string
                                    resourceVersion:
                                      description: |-
                                        Specific resourceVersion to which this reference is made, if any.
                                        More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                      type: string
                                    uid:
                                      description: |-
                                        UID of the referent.
                                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                      type: string
                                  type: object
                                  x-kubernetes-map-type: atomic
                                tls:
                                  description: tls secures the connection.
                                  properties:
                                    insecureSkipVerify:
                                      description: insecureSkipVerify accepts any
                                        certificate from the registry.
                                      type: boolean
                                    tlsConfigSecret:
                                      description: tlsConfigSecret names a Secret
                                        with the CA to trust in ca.crt, and a client
                                        certificate in tls.crt and tls.key.
                                      properties:
                                        apiVersion:
                                          description: API version of the referent.
                                          type: string
                                        fieldPath:
                                          description: |-
                                            If referring to a piece of an object instead of an entire object, this string
                                            should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                            For example, if the object reference is to a container within a pod, this would take on a value like:
                                            "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                            the event) or if no container name is specified "spec.containers[2]" (container with
                                            index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                            referencing a part of an object.
                                          type: string
                                        kind:
                                          description: |-
                                            Kind of the referent.
                                            More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                          type: string
                                        name:
                                          description: |-
                                            Name of the referent.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                          type: string
                                        namespace:
                                          description: |-
                                            Namespace of the referent.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                          type: string
                                        resourceVersion:
                                          description: |-
                                            Specific resourceVersion to which this reference is made, if any.
                                            More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                          type: string
                                        uid:
                                          description: |-
                                            UID of the referent.
                                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                          type: string
                                      type: object
                                      x-kubernetes-map-type: atomic
                                  type: object
                              type: object
                            description: configs is keyed by the host that is contacted.
                              Each entry needs authSecret or tls.
                            type: object
                          mirrors:
                            additionalProperties:
                              description: Mirror redirects the pulls from one registry.
                              properties:
                                endpoint:
                                  description: endpoint lists the URLs to try, in
                                    order.
                                  items:
                                    type: string
                                  type: array
                                rewrite:
                                  additionalProperties:
                                    type: string
                                  description: rewrite maps regular expressions over
                                    repository names to their replacements.
                                  type: object
                              type: object
                            description: mirrors is keyed by the registry that an
                              image's name mentions, or by "*" for all.
                            type: object
                        type: object
                      registrationAddress:
                        description: registrationAddress is the host at which new
                          nodes join if registrationMethod is "address".
                        type: string
                      registrationMethod:
                        description: |-
                          registrationMethod chooses the address at which new nodes join. The default is the cluster's control-plane
                          endpoint. Once set, it cannot change.
                        enum:
                        - internal-first
                        - internal-only-ips
                        - external-only-ips
                        - address
                        - control-plane-endpoint
                        - ""
                        type: string
                      remediationStrategy:
                        description: remediationStrategy limits how often servers
                          that fail a MachineHealthCheck are replaced.
                        properties:
                          maxRetry:
                            description: maxRetry is how many times in a row a failed
                              replacement is itself replaced. Unset, there is no limit.
                            format: int32
                            type: integer
                          minHealthyPeriod:
                            description: minHealthyPeriod is how long after a remediation
                              a new failure still counts as its retry. The default
                              is "1h".
                            type: string
                          retryPeriod:
                            description: retryPeriod is the least time between a remediation
                              and its retry, such as "10m". The default is none.
                            type: string
                        type: object
                      rollout:
                        description: rollout replaces servers that match the spec,
                          by date or ahead of the expiry of their certificates.
                        minProperties: 1
                        properties:
                          after:
                            description: after is a time. Once it has passed, every
                              server that was created before it is replaced.
                            format: date-time
                            type: string
                          before:
                            description: before replaces servers ahead of a deadline.
                            minProperties: 1
                            properties:
                              certificatesExpiryDays:
                                description: certificatesExpiryDays replaces a server
                                  when its certificates have this many days left,
                                  from 7 to 364.
                                format: int32
                                minimum: 7
                                type: integer
                            type: object
                        type: object
                      rolloutStrategy:
                        description: rolloutStrategy says how outdated servers are
                          replaced.
                        properties:
                          rollingUpdate:
                            description: rollingUpdate tunes that strategy.
                            properties:
                              maxSurge:
                                anyOf:
                                - type: integer
                                - type: string
                                description: |-
                                  maxSurge is 1, the default, to add the new server before the old one leaves. It is 0 to remove the old one
                                  first, which needs no spare machine. The only server of a cluster is never removed first.
                                x-kubernetes-int-or-string: true
                            type: object
                          type:
                            description: type is RollingUpdate, the only strategy
                              and the default.
                            type: string
                        type: object
                      serverConfig:
                        description: serverConfig holds the RKE2 options that only
                          servers have. Changing it replaces the servers one by one.
                        properties:
                          advertiseAddress:
                            description: advertiseAddress is the address that the
                              API server publishes to the cluster.
                            type: string
                          auditPolicySecret:
                            description: auditPolicySecret names a Secret whose key
                              audit-policy.yaml is the API server's audit policy.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          bindAddress:
                            description: bindAddress is the local address on which
                              the server listens.
                            type: string
                          cloudControllerManager:
                            description: cloudControllerManager customizes the pod
                              of RKE2's own cloud controller.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          cloudProviderConfigMap:
                            description: cloudProviderConfigMap names a ConfigMap
                              whose key cloud-config configures that provider, on
                              workers too.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          cloudProviderName:
                            description: cloudProviderName selects the cloud provider,
                              for servers and workers alike.
                            type: string
                          clusterDNS:
                            description: clusterDNS is the Service address of the
                              cluster's DNS. It is fixed once the cluster exists.
                            type: string
                          clusterDomain:
                            description: clusterDomain is the DNS suffix of Services.
                              It is fixed once the cluster exists.
                            type: string
                          cni:
                            description: cni is the network plugin that RKE2 installs.
                              RKE2's default is canal.
                            enum:
                            - none
                            - calico
                            - canal
                            - cilium
                            type: string
                          cniMultusEnable:
                            description: cniMultusEnable installs Multus in front
                              of cni, which must then be set.
                            type: boolean
                          disableComponents:
                            description: disableComponents leaves out parts of RKE2.
                            properties:
                              kubernetesComponents:
                                description: kubernetesComponents are static pods
                                  not to run. The choice for cloudController is fixed
                                  once the cluster exists.
                                items:
                                  description: KubernetesComponent is a static pod
                                    that can be turned off.
                                  enum:
                                  - scheduler
                                  - kubeProxy
                                  - cloudController
                                  type: string
                                type: array
                              pluginComponents:
                                description: pluginComponents are packaged charts
                                  not to install.
                                items:
                                  description: PluginComponent is a chart that RKE2
                                    packages.
                                  enum:
                                  - rke2-coredns
                                  - rke2-ingress-nginx
                                  - rke2-metrics-server
                                  - rke2-snapshot-controller
                                  - rke2-snapshot-controller-crd
                                  - rke2-snapshot-validation-webhook
                                  - rke2-traefik
                                  - rke2-traefik-crd
                                  type: string
                                type: array
                            type: object
                          embeddedRegistry:
                            description: embeddedRegistry lets nodes pull images from
                              each other. It is fixed once the cluster exists.
                            type: boolean
                          etcd:
                            description: etcd configures the embedded etcd.
                            properties:
                              backupConfig:
                                description: backupConfig configures the snapshots
                                  that RKE2 takes on a schedule.
                                properties:
                                  directory:
                                    description: directory is where each server stores
                                      its snapshots.
                                    type: string
                                  disableAutomaticSnapshots:
                                    description: disableAutomaticSnapshots turns the
                                      schedule off.
                                    type: boolean
                                  retention:
                                    description: 'retention is how many snapshots
                                      to keep: a number, written as a string.'
                                    type: string
                                  s3:
                                    description: s3 uploads the snapshots to an object
                                      store too.
                                    properties:
                                      bucket:
                                        description: bucket receives the snapshots.
                                        type: string
                                      endpoint:
                                        description: endpoint is the store's host,
                                          with its port if needed.
                                        type: string
                                      endpointCAsecret:
                                        description: endpointCAsecret names a Secret
                                          whose key ca.pem is the CA that signed the
                                          store's certificate.
                                        properties:
                                          apiVersion:
                                            description: API version of the referent.
                                            type: string
                                          fieldPath:
                                            description: |-
                                              If referring to a piece of an object instead of an entire object, this string
                                              should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                              For example, if the object reference is to a container within a pod, this would take on a value like:
                                              "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                              the event) or if no container name is specified "spec.containers[2]" (container with
                                              index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                              referencing a part of an object.
                                            type: string
                                          kind:
                                            description: |-
                                              Kind of the referent.
                                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                            type: string
                                          name:
                                            description: |-
                                              Name of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                            type: string
                                          namespace:
                                            description: |-
                                              Namespace of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                            type: string
                                          resourceVersion:
                                            description: |-
                                              Specific resourceVersion to which this reference is made, if any.
                                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                            type: string
                                          uid:
                                            description: |-
                                              UID of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                      enforceSslVerify:
                                        description: |-
                                          enforceSslVerify checks the store's certificate. That is also done with endpointCAsecret, and by default in a
                                          cluster that Drover founds. Otherwise any certificate is accepted.
                                        type: boolean
                                      folder:
                                        description: folder is a prefix inside the
                                          bucket.
                                        type: string
                                      region:
                                        description: region is the bucket's region.
                                        type: string
                                      s3CredentialSecret:
                                        description: |-
                                          s3CredentialSecret names a Secret with the keys aws_access_key_id and aws_secret_access_key.
                                          Without it, the machine's own identity is used.
                                        properties:
                                          apiVersion:
                                            description: API version of the referent.
                                            type: string
                                          fieldPath:
                                            description: |-
                                              If referring to a piece of an object instead of an entire object, this string
                                              should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                              For example, if the object reference is to a container within a pod, this would take on a value like:
                                              "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                              the event) or if no container name is specified "spec.containers[2]" (container with
                                              index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                              referencing a part of an object.
                                            type: string
                                          kind:
                                            description: |-
                                              Kind of the referent.
                                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                            type: string
                                          name:
                                            description: |-
                                              Name of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                            type: string
                                          namespace:
                                            description: |-
                                              Namespace of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                            type: string
                                          resourceVersion:
                                            description: |-
                                              Specific resourceVersion to which this reference is made, if any.
                                              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                            type: string
                                          uid:
                                            description: |-
                                              UID of the referent.
                                              More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                            type: string
                                        type: object
                                        x-kubernetes-map-type: atomic
                                    required:
                                    - endpoint
                                    type: object
                                  scheduleCron:
                                    description: scheduleCron is the schedule, as
                                      a cron expression.
                                    type: string
                                  snapshotName:
                                    description: snapshotName is the prefix of each
                                      snapshot's name.
                                    type: string
                                type: object
                              customConfig:
                                description: customConfig customizes the etcd pod.
                                properties:
                                  extraArgs:
                                    description: extraArgs adds command-line flags,
                                      each written flag=value.
                                    items:
                                      type: string
                                    type: array
                                  extraEnv:
                                    additionalProperties:
                                      type: string
                                    description: extraEnv adds environment variables
                                      to the component's pod.
                                    type: object
                                  extraMounts:
                                    additionalProperties:
                                      type: string
                                    description: extraMounts maps paths on the host
                                      to paths in the component's pod.
                                    type: object
                                  overrideImage:
                                    description: overrideImage replaces the component's
                                      image.
                                    type: string
                                type: object
                              exposeMetrics:
                                description: exposeMetrics serves etcd's metrics on
                                  the node's address, and not only on loopback.
                                type: boolean
                            type: object
                          externalDatastoreSecret:
                            description: |-
                              externalDatastoreSecret names a Secret that describes a datastore to use in place of the embedded etcd: its key
                              endpoint, and optionally ca.pem, cert.pem and key.pem. A cluster cannot switch between the two kinds.
                            properties:
                              apiVersion:
                                description: API version of the referent.
                                type: string
                              fieldPath:
                                description: |-
                                  If referring to a piece of an object instead of an entire object, this string
                                  should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                  For example, if the object reference is to a container within a pod, this would take on a value like:
                                  "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                  the event) or if no container name is specified "spec.containers[2]" (container with
                                  index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                  referencing a part of an object.
                                type: string
                              kind:
                                description: |-
                                  Kind of the referent.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                type: string
                              name:
                                description: |-
                                  Name of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                type: string
                              namespace:
                                description: |-
                                  Namespace of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                type: string
                              resourceVersion:
                                description: |-
                                  Specific resourceVersion to which this reference is made, if any.
                                  More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                type: string
                              uid:
                                description: |-
                                  UID of the referent.
                                  More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                type: string
                            type: object
                            x-kubernetes-map-type: atomic
                          extraConfig:
                            additionalProperties:
                              x-kubernetes-preserve-unknown-fields: true
                            description: |-
                              extraConfig passes further options to the servers' config.yaml, under RKE2's own names.
                              Options that Drover sets to join the node, such as server and token, are refused.
                            type: object
                          ingressController:
                            description: ingressController lists the ingress controllers
                              that RKE2 installs.
                            items:
                              description: IngressController is an ingress controller
                                that RKE2 packages.
                              enum:
                              - none
                              - traefik
                              - ingress-nginx
                              type: string
                            type: array
                          kubeAPIServer:
                            description: kubeAPIServer customizes the kube-apiserver
                              pod.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          kubeControllerManager:
                            description: kubeControllerManager customizes the kube-controller-manager
                              pod.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          kubeScheduler:
                            description: kubeScheduler customizes the kube-scheduler
                              pod.
                            properties:
                              extraArgs:
                                description: extraArgs adds command-line flags, each
                                  written flag=value.
                                items:
                                  type: string
                                type: array
                              extraEnv:
                                additionalProperties:
                                  type: string
                                description: extraEnv adds environment variables to
                                  the component's pod.
                                type: object
                              extraMounts:
                                additionalProperties:
                                  type: string
                                description: extraMounts maps paths on the host to
                                  paths in the component's pod.
                                type: object
                              overrideImage:
                                description: overrideImage replaces the component's
                                  image.
                                type: string
                            type: object
                          pauseImage:
                            description: pauseImage names the image of pod sandboxes.
                              Setting it gives a warning that says how it is treated.
                            type: string
                          secretsEncryption:
                            description: secretsEncryption chooses how Secrets are
                              encrypted in the datastore.
                            properties:
                              encryptionKeySecret:
                                description: encryptionKeySecret names a Secret whose
                                  key encryptionKey is used in place of a key that
                                  RKE2 generates.
                                properties:
                                  apiVersion:
                                    description: API version of the referent.
                                    type: string
                                  fieldPath:
                                    description: |-
                                      If referring to a piece of an object instead of an entire object, this string
                                      should contain a valid JSON/Go field access statement, such as desiredState.manifest.containers[2].
                                      For example, if the object reference is to a container within a pod, this would take on a value like:
                                      "spec.containers{name}" (where "name" refers to the name of the container that triggered
                                      the event) or if no container name is specified "spec.containers[2]" (container with
                                      index 2 in this pod). This syntax is chosen only to have some well-defined way of
                                      referencing a part of an object.
                                    type: string
                                  kind:
                                    description: |-
                                      Kind of the referent.
                                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
                                    type: string
                                  name:
                                    description: |-
                                      Name of the referent.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                                    type: string
                                  namespace:
                                    description: |-
                                      Namespace of the referent.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/namespaces/
                                    type: string
                                  resourceVersion:
                                    description: |-
                                      Specific resourceVersion to which this reference is made, if any.
                                      More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#concurrency-control-and-consistency
                                    type: string
                                  uid:
                                    description: |-
                                      UID of the referent.
                                      More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#uids
                                    type: string
                                type: object
                                x-kubernetes-map-type: atomic
                              provider:
                                description: provider is the cipher. RKE2's default
                                  is aescbc. It is fixed once the cluster exists.
                                enum:
                                - aescbc
                                - secretbox
                                type: string
                            type: object
                          serviceNodePortRange:
                            description: serviceNodePortRange is the span of ports
                              for NodePort Services, such as "30000-32767".
                            type: string
                          supervisorMetrics:
                            description: supervisorMetrics serves RKE2's own metrics
                              on the supervisor port. It is fixed once the cluster
                              exists.
                            type: boolean
                          tlsSan:
                            description: tlsSan adds names and addresses to the serving
                              certificate. The control-plane endpoint is always among
                              them.
                            items:
                              type: string
                            type: array
                        type: object
                    required:
                    - rolloutStrategy
                    type: object
                required:
                - spec
                type: object
            required:
            - template
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
