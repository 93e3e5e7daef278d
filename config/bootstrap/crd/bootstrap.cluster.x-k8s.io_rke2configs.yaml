---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
  name: rke2configs.bootstrap.cluster.x-k8s.io
spec:
  group: bootstrap.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: RKE2Config
    listKind: RKE2ConfigList
    plural: rke2configs
    singular: rke2config
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: RKE2Config describes how one machine becomes an RKE2 node. Only
          its status differs from v1beta2.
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
            description: spec is what the node should get.
            properties:
              agentConfig:
                description: 'agentConfig configures the node itself: kubelet, container
                  runtime and installation.'
                properties:
                  additionalUserData:
                    description: additionalUserData is merged into the bootstrap data.
                    properties:
                      config:
                        description: |-
                          config is a whole document: cloud-config, or Butane if the format is ignition.
                          Of a cloud-config, the keys runcmd, write_files and ntp are left out.
                        type: string
                      data:
                        additionalProperties:
                          type: string
                        description: data gives top-level cloud-config keys one by
                          one, each value as YAML. It does not apply to Ignition.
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
                    description: containerRuntimeEndpoint is the CRI socket of a runtime
                      to use in place of RKE2's containerd.
                    type: string
                  dataDir:
                    description: dataDir is where RKE2 keeps its state. RKE2's default
                      is /var/lib/rancher/rke2.
                    type: string
                  enableContainerdSElinux:
                    description: enableContainerdSElinux turns on SELinux support
                      in containerd.
                    type: boolean
                  extraConfig:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: |-
                      extraConfig passes further options to RKE2's config.yaml, under RKE2's own names.
                      Options that Drover sets to join the node, such as server and token, are refused.
                    type: object
                  format:
                    description: format is the language of the bootstrap data. The
                      default is cloud-config.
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
                        description: extraArgs adds command-line flags, each written
                          flag=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: extraEnv adds environment variables to the component's
                          pod.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: extraMounts maps paths on the host to paths in
                          the component's pod.
                        type: object
                      overrideImage:
                        description: overrideImage replaces the component's image.
                        type: string
                    type: object
                  kubelet:
                    description: kubelet customizes the kubelet. It is no pod, so
                      only extraArgs applies.
                    properties:
                      extraArgs:
                        description: extraArgs adds command-line flags, each written
                          flag=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: extraEnv adds environment variables to the component's
                          pod.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: extraMounts maps paths on the host to paths in
                          the component's pod.
                        type: object
                      overrideImage:
                        description: overrideImage replaces the component's image.
                        type: string
                    type: object
                  kubeletPath:
                    description: kubeletPath is a kubelet binary on the host to run
                      in place of RKE2's.
                    type: string
                  loadBalancerPort:
                    description: loadBalancerPort is the local port through which
                      the node reaches the servers. RKE2's default is 6444.
                    type: integer
                  nodeAnnotations:
                    additionalProperties:
                      type: string
                    description: nodeAnnotations are added to the Nodes of a control
                      plane. Workers do not get them.
                    type: object
                  nodeLabels:
                    description: nodeLabels, each written key=value, are set when
                      the Node registers.
                    items:
                      type: string
                    type: array
                  nodeName:
                    description: nodeName has no effect, and setting it gives a warning.
                      A Node takes the name of its host.
                    type: string
                  nodeTaints:
                    description: nodeTaints, each written key=value:effect, are set
                      when the Node registers.
                    items:
                      type: string
                    type: array
                  ntp:
                    description: ntp sets up time synchronization.
                    properties:
                      enabled:
                        description: 'enabled has no effect: servers alone decides.'
                        type: boolean
                      servers:
                        description: servers are the time sources. Listing any turns
                          synchronization on.
                        items:
                          type: string
                        type: array
                    type: object
                  podSecurityAdmissionConfigFile:
                    description: podSecurityAdmissionConfigFile is the path, on the
                      node, of a Pod Security admission configuration.
                    type: string
                  protectKernelDefaults:
                    description: protectKernelDefaults makes the kubelet refuse to
                      start, rather than change a kernel parameter.
                    type: boolean
                  resolvConf:
                    description: resolvConf names a ConfigMap whose key resolv.conf
                      is the resolver configuration that the kubelet gives to pods.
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
                    description: runtimeImage replaces the image from which RKE2 unpacks
                      containerd, the kubelet and its other binaries.
                    type: string
                  snapshotter:
                    description: snapshotter selects containerd's snapshotter.
                    type: string
                  systemDefaultRegistry:
                    description: systemDefaultRegistry is the registry from which
                      RKE2 pulls its own images.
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
                      description: contentFrom takes the content from a Secret or
                        a ConfigMap, as it is when the bootstrap data is rendered.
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
                              description: namespace is the object's namespace. The
                                default is that of the referring object.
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
                              description: namespace is the object's namespace. The
                                default is that of the referring object.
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
                      description: encoding says how the content is packed. Without
                        it, the content is plain text.
                      enum:
                      - base64
                      - gzip
                      - gzip+base64
                      type: string
                    owner:
                      description: owner is written user:group. The default is root:root.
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
                description: gzipUserData compresses the bootstrap data, for infrastructure
                  that limits its size.
                type: boolean
              postRKE2Commands:
                description: postRKE2Commands run in order, in the same shell, once
                  RKE2 has started.
                items:
                  type: string
                type: array
              preRKE2Commands:
                description: preRKE2Commands run in order, in one shell, before RKE2
                  is installed.
                items:
                  type: string
                type: array
              privateRegistriesConfig:
                description: privateRegistriesConfig becomes /etc/rancher/rke2/registries.yaml.
                properties:
                  configs:
                    additionalProperties:
                      description: RegistryConfig holds what is needed to connect
                        to one registry.
                      properties:
                        authSecret:
                          description: authSecret names a Secret with the keys username
                            and password, or the key identity-token.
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
                              description: insecureSkipVerify accepts any certificate
                                from the registry.
                              type: boolean
                            tlsConfigSecret:
                              description: tlsConfigSecret names a Secret with the
                                CA to trust in ca.crt, and a client certificate in
                                tls.crt and tls.key.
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
                    description: configs is keyed by the host that is contacted. Each
                      entry needs authSecret or tls.
                    type: object
                  mirrors:
                    additionalProperties:
                      description: Mirror redirects the pulls from one registry.
                      properties:
                        endpoint:
                          description: endpoint lists the URLs to try, in order.
                          items:
                            type: string
                          type: array
                        rewrite:
                          additionalProperties:
                            type: string
                          description: rewrite maps regular expressions over repository
                            names to their replacements.
                          type: object
                      type: object
                    description: mirrors is keyed by the registry that an image's
                      name mentions, or by "*" for all.
                    type: object
                type: object
            type: object
          status:
            description: status says whether the bootstrap data exists, and where.
            properties:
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
                description: dataSecretName names the Secret that holds the bootstrap
                  data.
                type: string
              failureMessage:
                description: failureMessage is never set.
                type: string
              failureReason:
                description: failureReason is never set.
                type: string
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
              ready:
                description: ready turns true when the bootstrap data has been stored.
                type: boolean
              v1beta2:
                description: v1beta2 holds the fields that v1beta2 has directly under
                  status.
                properties:
                  conditions:
                    description: conditions are Ready, DataSecretAvailable, CertificatesAvailable
                      and Paused.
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
                type: object
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.labels['cluster\.x-k8s\.io/cluster-name']
      name: Cluster
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="DataSecretAvailable")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Paused")].status
      name: Paused
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=="DataSecretAvailable")].message
      name: Message
      priority: 1
      type: string
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: RKE2Config describes how one machine becomes an RKE2 node. Drover
          renders it into bootstrap data once.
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
            description: spec is what the node should get.
            properties:
              agentConfig:
                description: 'agentConfig configures the node itself: kubelet, container
                  runtime and installation.'
                properties:
                  additionalUserData:
                    description: additionalUserData is merged into the bootstrap data.
                    properties:
                      config:
                        description: |-
                          config is a whole document: cloud-config, or Butane if the format is ignition.
                          Of a cloud-config, the keys runcmd, write_files and ntp are left out.
                        type: string
                      data:
                        additionalProperties:
                          type: string
                        description: data gives top-level cloud-config keys one by
                          one, each value as YAML. It does not apply to Ignition.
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
                    description: containerRuntimeEndpoint is the CRI socket of a runtime
                      to use in place of RKE2's containerd.
                    type: string
                  dataDir:
                    description: dataDir is where RKE2 keeps its state. RKE2's default
                      is /var/lib/rancher/rke2.
                    type: string
                  enableContainerdSElinux:
                    description: enableContainerdSElinux turns on SELinux support
                      in containerd.
                    type: boolean
                  extraConfig:
                    additionalProperties:
                      x-kubernetes-preserve-unknown-fields: true
                    description: |-
                      extraConfig passes further options to RKE2's config.yaml, under RKE2's own names.
                      Options that Drover sets to join the node, such as server and token, are refused.
                    type: object
                  format:
                    description: format is the language of the bootstrap data. The
                      default is cloud-config.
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
                        description: extraArgs adds command-line flags, each written
                          flag=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: extraEnv adds environment variables to the component's
                          pod.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: extraMounts maps paths on the host to paths in
                          the component's pod.
                        type: object
                      overrideImage:
                        description: overrideImage replaces the component's image.
                        type: string
                    type: object
                  kubelet:
                    description: kubelet customizes the kubelet. It is no pod, so
                      only extraArgs applies.
                    properties:
                      extraArgs:
                        description: extraArgs adds command-line flags, each written
                          flag=value.
                        items:
                          type: string
                        type: array
                      extraEnv:
                        additionalProperties:
                          type: string
                        description: extraEnv adds environment variables to the component's
                          pod.
                        type: object
                      extraMounts:
                        additionalProperties:
                          type: string
                        description: extraMounts maps paths on the host to paths in
                          the component's pod.
                        type: object
                      overrideImage:
                        description: overrideImage replaces the component's image.
                        type: string
                    type: object
                  kubeletPath:
                    description: kubeletPath is a kubelet binary on the host to run
                      in place of RKE2's.
                    type: string
                  loadBalancerPort:
                    description: loadBalancerPort is the local port through which
                      the node reaches the servers. RKE2's default is 6444.
                    type: integer
                  nodeAnnotations:
                    additionalProperties:
                      type: string
                    description: nodeAnnotations are added to the Nodes of a control
                      plane. Workers do not get them.
                    type: object
                  nodeLabels:
                    description: nodeLabels, each written key=value, are set when
                      the Node registers.
                    items:
                      type: string
                    type: array
                  nodeName:
                    description: nodeName has no effect, and setting it gives a warning.
                      A Node takes the name of its host.
                    type: string
                  nodeTaints:
                    description: nodeTaints, each written key=value:effect, are set
                      when the Node registers.
                    items:
                      type: string
                    type: array
                  ntp:
                    description: ntp sets up time synchronization.
                    properties:
                      enabled:
                        description: 'enabled has no effect: servers alone decides.'
                        type: boolean
                      servers:
                        description: servers are the time sources. Listing any turns
                          synchronization on.
                        items:
                          type: string
                        type: array
                    type: object
                  podSecurityAdmissionConfigFile:
                    description: podSecurityAdmissionConfigFile is the path, on the
                      node, of a Pod Security admission configuration.
                    type: string
                  protectKernelDefaults:
                    description: protectKernelDefaults makes the kubelet refuse to
                      start, rather than change a kernel parameter.
                    type: boolean
                  resolvConf:
                    description: resolvConf names a ConfigMap whose key resolv.conf
                      is the resolver configuration that the kubelet gives to pods.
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
                    description: runtimeImage replaces the image from which RKE2 unpacks
                      containerd, the kubelet and its other binaries.
                    type: string
                  snapshotter:
                    description: snapshotter selects containerd's snapshotter.
                    type: string
                  systemDefaultRegistry:
                    description: systemDefaultRegistry is the registry from which
                      RKE2 pulls its own images.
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
                      description: contentFrom takes the content from a Secret or
                        a ConfigMap, as it is when the bootstrap data is rendered.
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
                              description: namespace is the object's namespace. The
                                default is that of the referring object.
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
                              description: namespace is the object's namespace. The
                                default is that of the referring object.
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
                      description: encoding says how the content is packed. Without
                        it, the content is plain text.
                      enum:
                      - base64
                      - gzip
                      - gzip+base64
                      type: string
                    owner:
                      description: owner is written user:group. The default is root:root.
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
                description: gzipUserData compresses the bootstrap data, for infrastructure
                  that limits its size.
                type: boolean
              postRKE2Commands:
                description: postRKE2Commands run in order, in the same shell, once
                  RKE2 has started.
                items:
                  type: string
                type: array
              preRKE2Commands:
                description: preRKE2Commands run in order, in one shell, before RKE2
                  is installed.
                items:
                  type: string
                type: array
              privateRegistriesConfig:
                description: privateRegistriesConfig becomes /etc/rancher/rke2/registries.yaml.
                properties:
                  configs:
                    additionalProperties:
                      description: RegistryConfig holds what is needed to connect
                        to one registry.
                      properties:
                        authSecret:
                          description: authSecret names a Secret with the keys username
                            and password, or the key identity-token.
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
                              description: insecureSkipVerify accepts any certificate
                                from the registry.
                              type: boolean
                            tlsConfigSecret:
                              description: tlsConfigSecret names a Secret with the
                                CA to trust in ca.crt, and a client certificate in
                                tls.crt and tls.key.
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
                    description: configs is keyed by the host that is contacted. Each
                      entry needs authSecret or tls.
                    type: object
                  mirrors:
                    additionalProperties:
                      description: Mirror redirects the pulls from one registry.
                      properties:
                        endpoint:
                          description: endpoint lists the URLs to try, in order.
                          items:
                            type: string
                          type: array
                        rewrite:
                          additionalProperties:
                            type: string
                          description: rewrite maps regular expressions over repository
                            names to their replacements.
                          type: object
                      type: object
                    description: mirrors is keyed by the registry that an image's
                      name mentions, or by "*" for all.
                    type: object
                type: object
            type: object
          status:
            description: status says whether the bootstrap data exists, and where.
            properties:
              conditions:
                description: |-
                  conditions are Ready, DataSecretAvailable, CertificatesAvailable and Paused, and at times JoinTokenAvailable,
                  BootstrapFailed and Misconfigured.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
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
                      description: status of the condition, one of True, False, Unknown.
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
              dataSecretName:
                description: dataSecretName names the Secret that holds the bootstrap
                  data.
                type: string
              initialization:
                description: initialization reports one-time progress to Cluster API.
                minProperties: 1
                properties:
                  dataSecretCreated:
                    description: dataSecretCreated turns true when the bootstrap data
                      has been stored, and stays true.
                    type: boolean
                type: object
              observedGeneration:
                description: observedGeneration is the generation that this status
                  describes.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
