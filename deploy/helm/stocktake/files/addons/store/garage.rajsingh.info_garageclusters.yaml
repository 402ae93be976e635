---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: garageclusters.garage.rajsingh.info
spec:
  group: garage.rajsingh.info
  names:
    categories:
    - garage
    kind: GarageCluster
    listKind: GarageClusterList
    plural: garageclusters
    shortNames:
    - gc
    singular: garagecluster
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: GarageCluster is the older version of the v1beta2 GarageCluster.
          It describes a single tier of nodes.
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
            description: The desired state of the cluster.
            properties:
              admin:
                default: {}
                description: The settings of the admin API, as in v1beta2.
                properties:
                  adminTokenSecretRef:
                    description: |-
                      The Secret with the admin token, which must not contain a dot. By default the operator generates it once, in
                      the Secret `<name>-admin-token`. Changing the token restarts the nodes one at a time.
                    properties:
                      key:
                        description: |-
                          The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                          the metrics token, and `rpc-secret` for the RPC secret.
                        type: string
                      name:
                        description: The name of the Secret, which must be in the
                          same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  bindPort:
                    default: 3903
                    description: The port of the admin API. The default is 3903. It
                      cannot be changed.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        their connections during the rollout'
                      rule: self == oldSelf
                  metricsTokenSecretRef:
                    description: |-
                      The Secret with the bearer token for `/metrics`, which must not contain a dot. By default the operator generates
                      it once, in the Secret `<name>-metrics-token`. Changing the token restarts the nodes one at a time.
                    properties:
                      key:
                        description: |-
                          The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                          the metrics token, and `rpc-secret` for the RPC secret.
                        type: string
                      name:
                        description: The name of the Secret, which must be in the
                          same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              connectTo:
                description: An external Garage to use, as in v1beta2.
                properties:
                  adminApiEndpoint:
                    description: The URL of the external Garage's admin API.
                    type: string
                  adminTokenSecretRef:
                    description: The Secret with a token for the external Garage's
                      admin API.
                    properties:
                      key:
                        description: |-
                          The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                          the metrics token, and `rpc-secret` for the RPC secret.
                        type: string
                      name:
                        description: The name of the Secret, which must be in the
                          same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  s3Endpoint:
                    description: |-
                      The URL of the external Garage's S3 API, which is written to the Secrets of keys. The default is the admin
                      API's host with the port `s3Api.bindPort`.
                    type: string
                required:
                - adminApiEndpoint
                - adminTokenSecretRef
                type: object
                x-kubernetes-preserve-unknown-fields: true
              gateway:
                default: false
                description: If true, the nodes are gateways, which store no objects.
                  It cannot be changed.
                type: boolean
                x-kubernetes-validations:
                - message: 'gateway cannot change: use v1beta2 to add or remove a
                    tier'
                  rule: self == oldSelf
              image:
                description: The Garage image, as in v1beta2.
                type: string
              layoutPolicy:
                default: Auto
                description: Where the storage nodes come from, as in v1beta2.
                enum:
                - Auto
                - Manual
                type: string
                x-kubernetes-validations:
                - message: 'layoutPolicy cannot change: every storage node would be
                    replaced'
                  rule: self == oldSelf
              maintenance:
                description: The settings for manual maintenance, as in v1beta2.
                properties:
                  suspended:
                    description: |-
                      If true, the operator does not change the nodes or the layout. It still updates the status, and still
                      reconciles buckets and keys.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              network:
                default: {}
                description: The settings for connections between nodes, as in v1beta2.
                properties:
                  bootstrapPeers:
                    description: |-
                      The nodes of an existing Garage to join, each as `id@host:port`. The operator applies no first layout until
                      one of them responds, so set `rpcSecretRef` to that Garage's RPC secret from the start.
                    items:
                      pattern: ^[0-9a-f]{64}@\S+:[0-9]+$
                      type: string
                    type: array
                  rpcBindPort:
                    default: 3901
                    description: The port on which nodes accept connections from each
                      other. The default is 3901. It cannot be changed.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        their connections during the rollout'
                      rule: self == oldSelf
                  rpcPublicAddr:
                    description: |-
                      The `host:port` that each node of the storage tier advertises to its peers. `{ordinal}` is replaced with the
                      node's number. The default is the address of the node's own Service.
                    type: string
                  rpcSecretRef:
                    description: |-
                      The Secret with the RPC secret that all nodes share, which is 64 hex digits. By default the operator
                      generates it once, in the Secret `<name>-rpc-secret`.
                    properties:
                      key:
                        description: |-
                          The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                          the metrics token, and `rpc-secret` for the RPC secret.
                        type: string
                      name:
                        description: The name of the Secret, which must be in the
                          same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              remoteClusters:
                description: The other sites of a federated Garage, as in v1beta2.
                items:
                  description: RemoteCluster is another site of a federated Garage.
                  properties:
                    connection:
                      description: The connection to the site's admin API, from which
                        the operator learns the site's nodes.
                      properties:
                        adminApiEndpoint:
                          description: The URL of the site's admin API.
                          type: string
                        adminTokenSecretRef:
                          description: |-
                            The Secret with a token that may call GetClusterStatus and GetClusterLayout at the site. Without it, the
                            operator does not call the site.
                          properties:
                            key:
                              description: |-
                                The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                                the metrics token, and `rpc-secret` for the RPC secret.
                              type: string
                            name:
                              description: The name of the Secret, which must be in
                                the same namespace.
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - adminApiEndpoint
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: The name by which status messages refer to the
                        site.
                      minLength: 1
                      type: string
                    zone:
                      description: The Garage zone of the site's nodes. Each site
                        needs a different zone.
                      minLength: 1
                      type: string
                  required:
                  - connection
                  - name
                  - zone
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              replicas:
                description: The number of nodes.
                format: int32
                maximum: 256
                minimum: 0
                type: integer
              replication:
                default: {}
                description: The replication settings, as in v1beta2.
                properties:
                  consistencyMode:
                    default: consistent
                    description: |-
                      How many copies a request needs. With `consistent`, the default, reads and writes need a majority. With
                      `degraded`, a read needs only one copy. With `dangerous`, a write also needs only one.
                    enum:
                    - consistent
                    - degraded
                    - dangerous
                    type: string
                  factor:
                    default: 3
                    description: The number of nodes that hold a copy of each object.
                      The default is 3. It cannot be changed.
                    format: int32
                    maximum: 7
                    minimum: 1
                    type: integer
                    x-kubernetes-validations:
                    - message: 'replication.factor cannot change: Garage would have
                        to discard its layout, which risks the data'
                      rule: self == oldSelf
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resources:
                description: The resource requests and limits of each node's container.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              s3Api:
                default: {}
                description: The settings of the S3 API, as in v1beta2.
                properties:
                  bindPort:
                    default: 3900
                    description: The port of the S3 API. The default is 3900. It cannot
                      be changed.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        their connections during the rollout'
                      rule: self == oldSelf
                  region:
                    default: garage
                    description: The region that clients sign their requests for.
                      The default is `garage`.
                    pattern: ^[A-Za-z0-9._-]+$
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              storage:
                description: The PVCs of each node.
                properties:
                  data:
                    description: The volume that holds the contents of the objects.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume, which must be `PersistentVolumeClaim`. `EmptyDir` is rejected, because a restart
                          would lose the node's identity and data.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  metadata:
                    description: The volume that holds the node's identity and its
                      index of objects.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume, which must be `PersistentVolumeClaim`. `EmptyDir` is rejected, because a restart
                          would lose the node's identity and data.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              zone:
                description: The Garage zone of the nodes, as in v1beta2.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: 'connectTo cannot be added or removed: the existing buckets
                and keys would stay in the current Garage'
              rule: has(self.connectTo) == has(oldSelf.connectTo)
          status:
            description: The observed state of the cluster.
            properties:
              conditions:
                description: The `Ready` condition, and any conditions that are specific
                  to the kind.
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
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drain:
                description: The progress of moving data after a layout change. It
                  is absent when no data is being moved.
                properties:
                  layoutVersion:
                    description: The version of the layout that the data is moving
                      to.
                    format: int64
                    type: integer
                  metadataMoved:
                    description: True once the metadata has moved and the nodes have
                      been told to fetch their data blocks.
                    type: boolean
                  startedAt:
                    description: |-
                      The time at which the current stage started. The metadata moves in the first stage, and the data blocks in
                      the second.
                    format: date-time
                    type: string
                required:
                - layoutVersion
                - startedAt
                type: object
              endpoints:
                description: The URLs that clients connect to.
                properties:
                  admin:
                    description: The URL of the admin API.
                    type: string
                  gateway:
                    description: The URL of the S3 API that only the gateways serve.
                    type: string
                  s3:
                    description: The URL of the S3 API, which all nodes serve.
                    type: string
                type: object
              health:
                description: The health that Garage reports. It is absent while the
                  admin API does not respond.
                properties:
                  partitions:
                    description: The number of partitions that Garage divides the
                      data into.
                    format: int32
                    type: integer
                  partitionsQuorum:
                    description: The number of partitions that have enough nodes up
                      to accept writes.
                    format: int32
                    type: integer
                  status:
                    description: The overall health, which is `healthy`, `degraded`
                      or `unavailable`.
                    type: string
                  storageNodes:
                    description: The number of storage nodes in the layout.
                    format: int32
                    type: integer
                  storageNodesUp:
                    description: The number of storage nodes that are up.
                    format: int32
                    type: integer
                required:
                - partitions
                - partitionsQuorum
                - status
                - storageNodes
                - storageNodesUp
                type: object
              layoutVersion:
                description: The version of the current layout.
                format: int64
                type: integer
              nodes:
                description: The state of each node of the tiers, and of each GarageNode.
                items:
                  description: NodeStatus is the observed state of one node.
                  properties:
                    connected:
                      description: True if the node is up.
                      type: boolean
                    gateway:
                      description: True if the node is a gateway.
                      type: boolean
                    inLayout:
                      description: True if the node has a role in the layout.
                      type: boolean
                    leaving:
                      description: True if the node is being drained.
                      type: boolean
                    name:
                      description: The name of the node's StatefulSet or GarageNode.
                      type: string
                    nodeId:
                      description: The ID of the node in Garage.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              phase:
                description: A one-word summary of the status.
                type: string
              placement:
                description: A hash of the storage roles under which the operator
                  last verified that every node holds its data.
                type: string
              readyReplicas:
                description: The number of nodes counted in `replicas` whose pods
                  are ready.
                format: int32
                type: integer
              replicas:
                description: The number of storage nodes that the operator runs outside
                  pools, including nodes that are being drained.
                format: int32
                type: integer
              selector:
                description: The label selector of the pods counted in `replicas`.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'the name is the prefix of Service names: use up to 40 letters,
            digits and dashes, starting with a letter'
          rule: self.metadata.name.matches('^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$')
    served: true
    storage: false
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.replicas
      name: Storage
      type: integer
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.health.status
      name: Health
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: GarageCluster is a Garage cluster that the operator runs, or
          an external one that it only connects to.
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
            description: The desired state of the cluster.
            properties:
              admin:
                default: {}
                description: The settings of the admin API.
                properties:
                  adminTokenSecretRef:
                    description: |-
                      The Secret with the admin token, which must not contain a dot. By default the operator generates it once, in
                      the Secret `<name>-admin-token`. Changing the token restarts the nodes one at a time.
                    properties:
                      key:
                        description: |-
                          The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                          the metrics token, and `rpc-secret` for the RPC secret.
                        type: string
                      name:
                        description: The name of the Secret, which must be in the
                          same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  bindPort:
                    default: 3903
                    description: The port of the admin API. The default is 3903. It
                      cannot be changed.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        their connections during the rollout'
                      rule: self == oldSelf
                  metricsTokenSecretRef:
                    description: |-
                      The Secret with the bearer token for `/metrics`, which must not contain a dot. By default the operator generates
                      it once, in the Secret `<name>-metrics-token`. Changing the token restarts the nodes one at a time.
                    properties:
                      key:
                        description: |-
                          The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                          the metrics token, and `rpc-secret` for the RPC secret.
                        type: string
                      name:
                        description: The name of the Secret, which must be in the
                          same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              connectTo:
                description: An external Garage to use instead of running nodes. The
                  operator does not change its layout.
                properties:
                  adminApiEndpoint:
                    description: The URL of the external Garage's admin API.
                    type: string
                  adminTokenSecretRef:
                    description: The Secret with a token for the external Garage's
                      admin API.
                    properties:
                      key:
                        description: |-
                          The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                          the metrics token, and `rpc-secret` for the RPC secret.
                        type: string
                      name:
                        description: The name of the Secret, which must be in the
                          same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  s3Endpoint:
                    description: |-
                      The URL of the external Garage's S3 API, which is written to the Secrets of keys. The default is the admin
                      API's host with the port `s3Api.bindPort`.
                    type: string
                required:
                - adminApiEndpoint
                - adminTokenSecretRef
                type: object
                x-kubernetes-preserve-unknown-fields: true
              gateway:
                description: The gateway tier, whose nodes serve requests but store
                  no objects.
                properties:
                  metadata:
                    description: The volume that holds the node's identity.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume, which must be `PersistentVolumeClaim`. `EmptyDir` is rejected, because a restart
                          would lose the node's identity and data.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  replicas:
                    default: 2
                    description: The number of gateway nodes. The default is 2.
                    format: int32
                    maximum: 256
                    minimum: 0
                    type: integer
                  resources:
                    description: The resource requests and limits of each gateway's
                      container.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              image:
                description: The container image. It must contain Garage 2 at `/garage`.
                  The default is the chart's `store.garage.image`.
                type: string
              layoutPolicy:
                default: Auto
                description: |-
                  Where the storage nodes come from. With `Auto`, the default, they come from `storage`. With `Manual` they
                  come from GarageNodes. It cannot be changed.
                enum:
                - Auto
                - Manual
                type: string
                x-kubernetes-validations:
                - message: 'layoutPolicy cannot change: every storage node would be
                    replaced'
                  rule: self == oldSelf
              maintenance:
                description: The settings for manual maintenance.
                properties:
                  suspended:
                    description: |-
                      If true, the operator does not change the nodes or the layout. It still updates the status, and still
                      reconciles buckets and keys.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              network:
                default: {}
                description: The settings for connections between nodes.
                properties:
                  bootstrapPeers:
                    description: |-
                      The nodes of an existing Garage to join, each as `id@host:port`. The operator applies no first layout until
                      one of them responds, so set `rpcSecretRef` to that Garage's RPC secret from the start.
                    items:
                      pattern: ^[0-9a-f]{64}@\S+:[0-9]+$
                      type: string
                    type: array
                  rpcBindPort:
                    default: 3901
                    description: The port on which nodes accept connections from each
                      other. The default is 3901. It cannot be changed.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        their connections during the rollout'
                      rule: self == oldSelf
                  rpcPublicAddr:
                    description: |-
                      The `host:port` that each node of the storage tier advertises to its peers. `{ordinal}` is replaced with the
                      node's number. The default is the address of the node's own Service.
                    type: string
                  rpcSecretRef:
                    description: |-
                      The Secret with the RPC secret that all nodes share, which is 64 hex digits. By default the operator
                      generates it once, in the Secret `<name>-rpc-secret`.
                    properties:
                      key:
                        description: |-
                          The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                          the metrics token, and `rpc-secret` for the RPC secret.
                        type: string
                      name:
                        description: The name of the Secret, which must be in the
                          same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              remoteClusters:
                description: The other sites of a federated Garage. All sites must
                  have the same RPC secret and replication factor.
                items:
                  description: RemoteCluster is another site of a federated Garage.
                  properties:
                    connection:
                      description: The connection to the site's admin API, from which
                        the operator learns the site's nodes.
                      properties:
                        adminApiEndpoint:
                          description: The URL of the site's admin API.
                          type: string
                        adminTokenSecretRef:
                          description: |-
                            The Secret with a token that may call GetClusterStatus and GetClusterLayout at the site. Without it, the
                            operator does not call the site.
                          properties:
                            key:
                              description: |-
                                The key of the value in the Secret. The default is `admin-token` for an admin token, `metrics-token` for
                                the metrics token, and `rpc-secret` for the RPC secret.
                              type: string
                            name:
                              description: The name of the Secret, which must be in
                                the same namespace.
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      required:
                      - adminApiEndpoint
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: The name by which status messages refer to the
                        site.
                      minLength: 1
                      type: string
                    zone:
                      description: The Garage zone of the site's nodes. Each site
                        needs a different zone.
                      minLength: 1
                      type: string
                  required:
                  - connection
                  - name
                  - zone
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              replication:
                default: {}
                description: The replication settings.
                properties:
                  consistencyMode:
                    default: consistent
                    description: |-
                      How many copies a request needs. With `consistent`, the default, reads and writes need a majority. With
                      `degraded`, a read needs only one copy. With `dangerous`, a write also needs only one.
                    enum:
                    - consistent
                    - degraded
                    - dangerous
                    type: string
                  factor:
                    default: 3
                    description: The number of nodes that hold a copy of each object.
                      The default is 3. It cannot be changed.
                    format: int32
                    maximum: 7
                    minimum: 1
                    type: integer
                    x-kubernetes-validations:
                    - message: 'replication.factor cannot change: Garage would have
                        to discard its layout, which risks the data'
                      rule: self == oldSelf
                type: object
                x-kubernetes-preserve-unknown-fields: true
              s3Api:
                default: {}
                description: The settings of the S3 API.
                properties:
                  bindPort:
                    default: 3900
                    description: The port of the S3 API. The default is 3900. It cannot
                      be changed.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        their connections during the rollout'
                      rule: self == oldSelf
                  region:
                    default: garage
                    description: The region that clients sign their requests for.
                      The default is `garage`.
                    pattern: ^[A-Za-z0-9._-]+$
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              storage:
                description: The storage tier, whose nodes store the objects.
                properties:
                  data:
                    description: The volume that holds the contents of the objects.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume, which must be `PersistentVolumeClaim`. `EmptyDir` is rejected, because a restart
                          would lose the node's identity and data.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  metadata:
                    description: The volume that holds the node's identity and its
                      index of objects.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume, which must be `PersistentVolumeClaim`. `EmptyDir` is rejected, because a restart
                          would lose the node's identity and data.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  nodeLocalPools:
                    description: Pools of additional storage nodes, which use the
                      local disks of Kubernetes nodes.
                    items:
                      description: NodeLocalPool runs a storage node on each selected
                        Kubernetes node, using that node's local disks.
                      properties:
                        capacity:
                          anyOf:
                          - type: integer
                          - type: string
                          description: The amount of data that each of the pool's
                            nodes should store.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        data:
                          description: The directory that holds the contents of the
                            objects.
                          properties:
                            hostPath:
                              description: The absolute path of a directory that root
                                owns and that nothing else uses. It cannot be changed.
                              maxLength: 1024
                              type: string
                              x-kubernetes-validations:
                              - message: 'hostPath cannot change: the nodes would
                                  lose their identities and data. Add another pool,
                                  and move nodes to it by their labels'
                                rule: self == oldSelf
                            hostPathType:
                              default: Directory
                              description: The type of the hostPath volume. With `Directory`,
                                the default, the directory must already exist.
                              enum:
                              - Directory
                              - DirectoryOrCreate
                              type: string
                          required:
                          - hostPath
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        metadata:
                          description: The directory that holds each node's identity
                            and its index of objects.
                          properties:
                            hostPath:
                              description: The absolute path of a directory that root
                                owns and that nothing else uses. It cannot be changed.
                              maxLength: 1024
                              type: string
                              x-kubernetes-validations:
                              - message: 'hostPath cannot change: the nodes would
                                  lose their identities and data. Add another pool,
                                  and move nodes to it by their labels'
                                rule: self == oldSelf
                            hostPathType:
                              default: Directory
                              description: The type of the hostPath volume. With `Directory`,
                                the default, the directory must already exist.
                              enum:
                              - Directory
                              - DirectoryOrCreate
                              type: string
                          required:
                          - hostPath
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: The name of the pool. It is also the suffix
                            of the name of the pool's DaemonSet.
                          maxLength: 40
                          pattern: ^[a-z]([a-z0-9-]*[a-z0-9])?$
                          type: string
                        selector:
                          description: |-
                            Selects the Kubernetes nodes by their labels. If a Kubernetes node stops matching, its storage node is
                            drained.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      required:
                      - capacity
                      - data
                      - metadata
                      - name
                      - selector
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  replicas:
                    default: 3
                    description: The number of storage nodes on PVCs. The default
                      is 3. `kubectl scale` sets this field.
                    format: int32
                    maximum: 256
                    minimum: 0
                    type: integer
                  resources:
                    description: The resource requests and limits of each storage
                      node's container.
                    properties:
                      claims:
                        description: |-
                          Claims lists the names of resources, defined in spec.resourceClaims,
                          that are used by this container.

                          This field depends on the
                          DynamicResourceAllocation feature gate.

                          This field is immutable. It can only be set for containers.
                        items:
                          description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                          properties:
                            name:
                              description: |-
                                Name must match the name of one entry in pod.spec.resourceClaims of
                                the Pod where this field is used. It makes that resource available
                                inside a container.
                              type: string
                            request:
                              description: |-
                                Request is the name chosen for a request in the referenced claim.
                                If empty, everything from the claim is made available, otherwise
                                only the result of this request.
                              type: string
                          required:
                          - name
                          type: object
                        type: array
                        x-kubernetes-list-map-keys:
                        - name
                        x-kubernetes-list-type: map
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Limits describes the maximum amount of compute resources allowed.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: integer
                          - type: string
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        description: |-
                          Requests describes the minimum amount of compute resources required.
                          If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                          otherwise to an implementation-defined value. Requests cannot exceed Limits.
                          More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                        type: object
                    type: object
                type: object
                x-kubernetes-preserve-unknown-fields: true
              zone:
                description: The Garage zone of the storage tier, the gateway tier
                  and the pools. The default is `default`.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: 'connectTo cannot be added or removed: the existing buckets
                and keys would stay in the current Garage'
              rule: has(self.connectTo) == has(oldSelf.connectTo)
          status:
            description: The observed state of the cluster.
            properties:
              conditions:
                description: The `Ready` condition, and any conditions that are specific
                  to the kind.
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
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              drain:
                description: The progress of moving data after a layout change. It
                  is absent when no data is being moved.
                properties:
                  layoutVersion:
                    description: The version of the layout that the data is moving
                      to.
                    format: int64
                    type: integer
                  metadataMoved:
                    description: True once the metadata has moved and the nodes have
                      been told to fetch their data blocks.
                    type: boolean
                  startedAt:
                    description: |-
                      The time at which the current stage started. The metadata moves in the first stage, and the data blocks in
                      the second.
                    format: date-time
                    type: string
                required:
                - layoutVersion
                - startedAt
                type: object
              endpoints:
                description: The URLs that clients connect to.
                properties:
                  admin:
                    description: The URL of the admin API.
                    type: string
                  gateway:
                    description: The URL of the S3 API that only the gateways serve.
                    type: string
                  s3:
                    description: The URL of the S3 API, which all nodes serve.
                    type: string
                type: object
              health:
                description: The health that Garage reports. It is absent while the
                  admin API does not respond.
                properties:
                  partitions:
                    description: The number of partitions that Garage divides the
                      data into.
                    format: int32
                    type: integer
                  partitionsQuorum:
                    description: The number of partitions that have enough nodes up
                      to accept writes.
                    format: int32
                    type: integer
                  status:
                    description: The overall health, which is `healthy`, `degraded`
                      or `unavailable`.
                    type: string
                  storageNodes:
                    description: The number of storage nodes in the layout.
                    format: int32
                    type: integer
                  storageNodesUp:
                    description: The number of storage nodes that are up.
                    format: int32
                    type: integer
                required:
                - partitions
                - partitionsQuorum
                - status
                - storageNodes
                - storageNodesUp
                type: object
              layoutVersion:
                description: The version of the current layout.
                format: int64
                type: integer
              nodes:
                description: The state of each node of the tiers, and of each GarageNode.
                items:
                  description: NodeStatus is the observed state of one node.
                  properties:
                    connected:
                      description: True if the node is up.
                      type: boolean
                    gateway:
                      description: True if the node is a gateway.
                      type: boolean
                    inLayout:
                      description: True if the node has a role in the layout.
                      type: boolean
                    leaving:
                      description: True if the node is being drained.
                      type: boolean
                    name:
                      description: The name of the node's StatefulSet or GarageNode.
                      type: string
                    nodeId:
                      description: The ID of the node in Garage.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              phase:
                description: A one-word summary of the status.
                type: string
              placement:
                description: A hash of the storage roles under which the operator
                  last verified that every node holds its data.
                type: string
              readyReplicas:
                description: The number of nodes counted in `replicas` whose pods
                  are ready.
                format: int32
                type: integer
              replicas:
                description: The number of storage nodes that the operator runs outside
                  pools, including nodes that are being drained.
                format: int32
                type: integer
              selector:
                description: The label selector of the pods counted in `replicas`.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'the name is the prefix of Service names: use up to 40 letters,
            digits and dashes, starting with a letter'
          rule: self.metadata.name.matches('^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.storage.replicas
        statusReplicasPath: .status.replicas
      status: {}
