---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.21.0
  labels:
    cluster.x-k8s.io/v1beta1: v1beta1
    cluster.x-k8s.io/v1beta2: v1beta2
  name: rke2configtemplates.bootstrap.cluster.x-k8s.io
spec:
  group: bootstrap.cluster.x-k8s.io
  names:
    categories:
    - cluster-api
    kind: RKE2ConfigTemplate
    listKind: RKE2ConfigTemplateList
    plural: rke2configtemplates
    singular: rke2configtemplate
  scope: Namespaced
  versions:
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: RKE2ConfigTemplate is the pattern for the RKE2Configs of a MachineDeployment.
          It is the same as in v1beta2.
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
                description: template is copied for each new Machine. An edit does
                  not reach Machines that exist.
                properties:
                  spec:
                    description: spec becomes the spec of each RKE2Config.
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
    storage: false
  - additionalPrinterColumns:
    - jsonPath: .metadata.ownerReferences[?(@.kind=="ClusterClass")].name
      name: ClusterClass
      type: string
    - jsonPath: .metadata.ownerReferences[?(@.kind=="Cluster")].name
      name: Cluster
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: RKE2ConfigTemplate is the pattern from which a MachineDeployment
          makes an RKE2Config for each of its Machines.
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
                description: template is copied for each new Machine. An edit does
                  not reach Machines that exist.
                properties:
                  spec:
                    description: spec becomes the spec of each RKE2Config.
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
