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
        description: GarageCluster is the v1beta2 kind with one tier, for older clients.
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
            description: What is asked for.
            properties:
              admin:
                default: {}
                description: As in v1beta2.
                properties:
                  adminTokenSecretRef:
                    description: The token, which cannot hold a dot. The default is
                      made once, as the Secret `<name>-admin-token`. A new one rolls
                      the nodes.
                    properties:
                      key:
                        description: The key within it. The default is `admin-token`
                          or `rpc-secret`.
                        type: string
                      name:
                        description: The Secret, in this namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  bindPort:
                    default: 3903
                    description: The default is 3903. It cannot change.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        each other mid-rollout'
                      rule: self == oldSelf
                type: object
                x-kubernetes-preserve-unknown-fields: true
              connectTo:
                description: As in v1beta2.
                properties:
                  adminApiEndpoint:
                    description: The URL of its admin API.
                    type: string
                  adminTokenSecretRef:
                    description: A token for that API.
                    properties:
                      key:
                        description: The key within it. The default is `admin-token`
                          or `rpc-secret`.
                        type: string
                      name:
                        description: The Secret, in this namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  s3Endpoint:
                    description: The URL of its S3 API, for the keys' Secrets. The
                      default is the admin API's host, at `s3Api.bindPort`.
                    type: string
                required:
                - adminApiEndpoint
                - adminTokenSecretRef
                type: object
                x-kubernetes-preserve-unknown-fields: true
              gateway:
                default: false
                description: Whether the tier is of gateways. It cannot change.
                type: boolean
                x-kubernetes-validations:
                - message: 'gateway cannot change: use v1beta2 to add or remove a
                    tier'
                  rule: self == oldSelf
              image:
                description: As in v1beta2.
                type: string
              layoutPolicy:
                default: Auto
                description: As in v1beta2.
                enum:
                - Auto
                - Manual
                type: string
                x-kubernetes-validations:
                - message: 'layoutPolicy cannot change: every storage node would be
                    replaced'
                  rule: self == oldSelf
              maintenance:
                description: As in v1beta2.
                properties:
                  suspended:
                    description: Leaves the nodes and the layout as they are. Status,
                      buckets and keys are still kept.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              network:
                default: {}
                description: As in v1beta2.
                properties:
                  bootstrapPeers:
                    description: |-
                      Nodes of a Garage to join, as `id@host:port`. No first layout is made until one answers,
                      so give that Garage's `rpcSecretRef` from the start.
                    items:
                      pattern: ^[0-9a-f]{64}@\S+:[0-9]+$
                      type: string
                    type: array
                  rpcBindPort:
                    default: 3901
                    description: The default is 3901. It cannot change.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        each other mid-rollout'
                      rule: self == oldSelf
                  rpcPublicAddr:
                    description: |-
                      The `host:port` that a node of the storage tier gives its peers, with `{ordinal}` for its number.
                      The default is the address of its own Service.
                    type: string
                  rpcSecretRef:
                    description: The 64 hex digits that the nodes share. The default
                      is made once, as the Secret `<name>-rpc-secret`.
                    properties:
                      key:
                        description: The key within it. The default is `admin-token`
                          or `rpc-secret`.
                        type: string
                      name:
                        description: The Secret, in this namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              remoteClusters:
                description: As in v1beta2.
                items:
                  description: RemoteCluster is another site of the same Garage.
                  properties:
                    connection:
                      description: How to ask it for its nodes.
                      properties:
                        adminApiEndpoint:
                          description: The API's URL.
                          type: string
                        adminTokenSecretRef:
                          description: A token that may call GetClusterStatus and
                            GetClusterLayout. The default is this cluster's own.
                          properties:
                            key:
                              description: The key within it. The default is `admin-token`
                                or `rpc-secret`.
                              type: string
                            name:
                              description: The Secret, in this namespace.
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
                      description: Names it in messages.
                      minLength: 1
                      type: string
                    zone:
                      description: The zone of its nodes, which no other site has.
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
                description: How many nodes it has.
                format: int32
                maximum: 256
                minimum: 0
                type: integer
              replication:
                default: {}
                description: As in v1beta2.
                properties:
                  consistencyMode:
                    default: consistent
                    description: |-
                      `consistent`, the default, reads and writes a majority of the copies. `degraded` reads one,
                      and `dangerous` also writes one.
                    enum:
                    - consistent
                    - degraded
                    - dangerous
                    type: string
                  factor:
                    default: 3
                    description: How many nodes hold each object. The default is 3.
                      It cannot change.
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
                description: Each container's requests and limits.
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
                description: As in v1beta2.
                properties:
                  bindPort:
                    default: 3900
                    description: The default is 3900. It cannot change.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        each other mid-rollout'
                      rule: self == oldSelf
                  region:
                    default: garage
                    description: The region that clients sign for. The default is
                      `garage`.
                    pattern: ^[A-Za-z0-9._-]+$
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              storage:
                description: Their claims.
                properties:
                  data:
                    description: Holds the objects' contents.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: It can grow if its class allows, and cannot shrink.
                          The default is 1Gi for metadata and 10Gi for data.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The default is the cluster's default class. It
                          cannot change.
                        type: string
                      type:
                        description: Only `PersistentVolumeClaim`. `EmptyDir` is refused,
                          since a restart would lose the node.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  metadata:
                    description: Holds the node's identity and its index of objects.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: It can grow if its class allows, and cannot shrink.
                          The default is 1Gi for metadata and 10Gi for data.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The default is the cluster's default class. It
                          cannot change.
                        type: string
                      type:
                        description: Only `PersistentVolumeClaim`. `EmptyDir` is refused,
                          since a restart would lose the node.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              zone:
                description: As in v1beta2.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: 'connectTo cannot be added or removed: the buckets and keys
                are in the Garage that this is now'
              rule: has(self.connectTo) == has(oldSelf.connectTo)
          status:
            description: What there is.
            properties:
              conditions:
                description: '`Ready`, and any that the kind adds.'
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
                description: The check of that which is under way.
                properties:
                  layoutVersion:
                    description: The layout that they were told under.
                    format: int64
                    type: integer
                  metadataMoved:
                    description: Set once the metadata has moved, and they have been
                      told to fetch the blocks that it names.
                    type: boolean
                  startedAt:
                    description: When.
                    format: date-time
                    type: string
                required:
                - layoutVersion
                - startedAt
                type: object
              endpoints:
                description: Where clients connect.
                properties:
                  admin:
                    description: The admin API.
                    type: string
                  gateway:
                    description: The S3 API of the gateways.
                    type: string
                  s3:
                    description: The S3 API of every node.
                    type: string
                type: object
              health:
                description: Garage's own view, which is absent while its admin API
                  does not answer.
                properties:
                  partitions:
                    description: The parts that the objects are split into.
                    format: int32
                    type: integer
                  partitionsQuorum:
                    description: Those that can be written.
                    format: int32
                    type: integer
                  status:
                    description: '`healthy`, `degraded` or `unavailable`.'
                    type: string
                  storageNodes:
                    description: The storage nodes in the layout.
                    format: int32
                    type: integer
                  storageNodesUp:
                    description: Those that are up.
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
                description: The layout's version.
                format: int64
                type: integer
              nodes:
                description: Each node of the tiers, and each GarageNode.
                items:
                  description: NodeStatus describes one node.
                  properties:
                    connected:
                      description: Whether it is up.
                      type: boolean
                    gateway:
                      description: Whether it is a gateway.
                      type: boolean
                    inLayout:
                      description: Whether it has a role.
                      type: boolean
                    leaving:
                      description: Whether it is being drained.
                      type: boolean
                    name:
                      description: Its StatefulSet's or GarageNode's name.
                      type: string
                    nodeId:
                      description: Its ID.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status is for.
                format: int64
                type: integer
              phase:
                description: The status in one word.
                type: string
              placement:
                description: A hash of the storage roles under which every node was
                  last seen to hold its blocks.
                type: string
              readyReplicas:
                description: Those of them that serve requests.
                format: int32
                type: integer
              replicas:
                description: The storage nodes that the operator runs outside pools,
                  with any that are draining.
                format: int32
                type: integer
              selector:
                description: Selects their pods.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'the name starts those of Services: use up to 40 letters, digits
            and dashes, starting with a letter'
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
        description: GarageCluster is a Garage that the operator runs, or one that
          it only connects to.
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
            description: What is asked for.
            properties:
              admin:
                default: {}
                description: The admin API.
                properties:
                  adminTokenSecretRef:
                    description: The token, which cannot hold a dot. The default is
                      made once, as the Secret `<name>-admin-token`. A new one rolls
                      the nodes.
                    properties:
                      key:
                        description: The key within it. The default is `admin-token`
                          or `rpc-secret`.
                        type: string
                      name:
                        description: The Secret, in this namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  bindPort:
                    default: 3903
                    description: The default is 3903. It cannot change.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        each other mid-rollout'
                      rule: self == oldSelf
                type: object
                x-kubernetes-preserve-unknown-fields: true
              connectTo:
                description: A Garage that runs elsewhere, in place of any nodes.
                  Its layout is left alone.
                properties:
                  adminApiEndpoint:
                    description: The URL of its admin API.
                    type: string
                  adminTokenSecretRef:
                    description: A token for that API.
                    properties:
                      key:
                        description: The key within it. The default is `admin-token`
                          or `rpc-secret`.
                        type: string
                      name:
                        description: The Secret, in this namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  s3Endpoint:
                    description: The URL of its S3 API, for the keys' Secrets. The
                      default is the admin API's host, at `s3Api.bindPort`.
                    type: string
                required:
                - adminApiEndpoint
                - adminTokenSecretRef
                type: object
                x-kubernetes-preserve-unknown-fields: true
              gateway:
                description: Nodes that only serve requests.
                properties:
                  metadata:
                    description: Holds the node's identity.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: It can grow if its class allows, and cannot shrink.
                          The default is 1Gi for metadata and 10Gi for data.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The default is the cluster's default class. It
                          cannot change.
                        type: string
                      type:
                        description: Only `PersistentVolumeClaim`. `EmptyDir` is refused,
                          since a restart would lose the node.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  replicas:
                    default: 2
                    description: How many nodes. The default is 2.
                    format: int32
                    maximum: 256
                    minimum: 0
                    type: integer
                  resources:
                    description: Each container's requests and limits.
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
                description: A Garage 2 image, with the program at `/garage`. The
                  default is the chart's `store.garage.image`.
                type: string
              layoutPolicy:
                default: Auto
                description: 'Where storage nodes come from: the storage tier for
                  `Auto`, and GarageNodes for `Manual`. It cannot change.'
                enum:
                - Auto
                - Manual
                type: string
                x-kubernetes-validations:
                - message: 'layoutPolicy cannot change: every storage node would be
                    replaced'
                  rule: self == oldSelf
              maintenance:
                description: For work by hand.
                properties:
                  suspended:
                    description: Leaves the nodes and the layout as they are. Status,
                      buckets and keys are still kept.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              network:
                default: {}
                description: How nodes reach each other.
                properties:
                  bootstrapPeers:
                    description: |-
                      Nodes of a Garage to join, as `id@host:port`. No first layout is made until one answers,
                      so give that Garage's `rpcSecretRef` from the start.
                    items:
                      pattern: ^[0-9a-f]{64}@\S+:[0-9]+$
                      type: string
                    type: array
                  rpcBindPort:
                    default: 3901
                    description: The default is 3901. It cannot change.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        each other mid-rollout'
                      rule: self == oldSelf
                  rpcPublicAddr:
                    description: |-
                      The `host:port` that a node of the storage tier gives its peers, with `{ordinal}` for its number.
                      The default is the address of its own Service.
                    type: string
                  rpcSecretRef:
                    description: The 64 hex digits that the nodes share. The default
                      is made once, as the Secret `<name>-rpc-secret`.
                    properties:
                      key:
                        description: The key within it. The default is `admin-token`
                          or `rpc-secret`.
                        type: string
                      name:
                        description: The Secret, in this namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              remoteClusters:
                description: The other sites of one Garage, which all have the same
                  RPC secret and replication factor.
                items:
                  description: RemoteCluster is another site of the same Garage.
                  properties:
                    connection:
                      description: How to ask it for its nodes.
                      properties:
                        adminApiEndpoint:
                          description: The API's URL.
                          type: string
                        adminTokenSecretRef:
                          description: A token that may call GetClusterStatus and
                            GetClusterLayout. The default is this cluster's own.
                          properties:
                            key:
                              description: The key within it. The default is `admin-token`
                                or `rpc-secret`.
                              type: string
                            name:
                              description: The Secret, in this namespace.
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
                      description: Names it in messages.
                      minLength: 1
                      type: string
                    zone:
                      description: The zone of its nodes, which no other site has.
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
                description: How objects are copied.
                properties:
                  consistencyMode:
                    default: consistent
                    description: |-
                      `consistent`, the default, reads and writes a majority of the copies. `degraded` reads one,
                      and `dangerous` also writes one.
                    enum:
                    - consistent
                    - degraded
                    - dangerous
                    type: string
                  factor:
                    default: 3
                    description: How many nodes hold each object. The default is 3.
                      It cannot change.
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
                description: The S3 API.
                properties:
                  bindPort:
                    default: 3900
                    description: The default is 3900. It cannot change.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                    x-kubernetes-validations:
                    - message: 'a port cannot change: nodes and clients would lose
                        each other mid-rollout'
                      rule: self == oldSelf
                  region:
                    default: garage
                    description: The region that clients sign for. The default is
                      `garage`.
                    pattern: ^[A-Za-z0-9._-]+$
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              storage:
                description: The nodes that store objects.
                properties:
                  data:
                    description: Holds the objects' contents.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: It can grow if its class allows, and cannot shrink.
                          The default is 1Gi for metadata and 10Gi for data.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The default is the cluster's default class. It
                          cannot change.
                        type: string
                      type:
                        description: Only `PersistentVolumeClaim`. `EmptyDir` is refused,
                          since a restart would lose the node.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  metadata:
                    description: Holds the node's identity and its index of objects.
                    properties:
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: It can grow if its class allows, and cannot shrink.
                          The default is 1Gi for metadata and 10Gi for data.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The default is the cluster's default class. It
                          cannot change.
                        type: string
                      type:
                        description: Only `PersistentVolumeClaim`. `EmptyDir` is refused,
                          since a restart would lose the node.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  nodeLocalPools:
                    description: More nodes, on Kubernetes nodes' own disks.
                    items:
                      description: NodeLocalPool is a storage node on each of some
                        Kubernetes nodes, on their own disks.
                      properties:
                        capacity:
                          anyOf:
                          - type: integer
                          - type: string
                          description: How much each is to store.
                          pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                          x-kubernetes-int-or-string: true
                        data:
                          description: Holds the objects' contents.
                          properties:
                            hostPath:
                              description: A directory that root owns, and that nothing
                                else uses. It cannot change.
                              maxLength: 1024
                              type: string
                              x-kubernetes-validations:
                              - message: 'hostPath cannot change: the nodes would
                                  lose their identities and data. Add another pool,
                                  and move nodes to it by their labels'
                                rule: self == oldSelf
                            hostPathType:
                              default: Directory
                              description: The default is `Directory`, which has to
                                exist.
                              enum:
                              - Directory
                              - DirectoryOrCreate
                              type: string
                          required:
                          - hostPath
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        metadata:
                          description: Holds each node's identity and its index of
                            objects.
                          properties:
                            hostPath:
                              description: A directory that root owns, and that nothing
                                else uses. It cannot change.
                              maxLength: 1024
                              type: string
                              x-kubernetes-validations:
                              - message: 'hostPath cannot change: the nodes would
                                  lose their identities and data. Add another pool,
                                  and move nodes to it by their labels'
                                rule: self == oldSelf
                            hostPathType:
                              default: Directory
                              description: The default is `Directory`, which has to
                                exist.
                              enum:
                              - Directory
                              - DirectoryOrCreate
                              type: string
                          required:
                          - hostPath
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        name:
                          description: It ends the DaemonSet's name.
                          maxLength: 40
                          pattern: ^[a-z]([a-z0-9-]*[a-z0-9])?$
                          type: string
                        selector:
                          description: The Kubernetes nodes. One that no longer matches
                            is drained.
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
                    description: How many nodes. The default is 3, and `kubectl scale`
                      sets it.
                    format: int32
                    maximum: 256
                    minimum: 0
                    type: integer
                  resources:
                    description: Each container's requests and limits.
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
                description: The zone of the tiers' nodes. The default is `default`.
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: 'connectTo cannot be added or removed: the buckets and keys
                are in the Garage that this is now'
              rule: has(self.connectTo) == has(oldSelf.connectTo)
          status:
            description: What there is.
            properties:
              conditions:
                description: '`Ready`, and any that the kind adds.'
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
                description: The check of that which is under way.
                properties:
                  layoutVersion:
                    description: The layout that they were told under.
                    format: int64
                    type: integer
                  metadataMoved:
                    description: Set once the metadata has moved, and they have been
                      told to fetch the blocks that it names.
                    type: boolean
                  startedAt:
                    description: When.
                    format: date-time
                    type: string
                required:
                - layoutVersion
                - startedAt
                type: object
              endpoints:
                description: Where clients connect.
                properties:
                  admin:
                    description: The admin API.
                    type: string
                  gateway:
                    description: The S3 API of the gateways.
                    type: string
                  s3:
                    description: The S3 API of every node.
                    type: string
                type: object
              health:
                description: Garage's own view, which is absent while its admin API
                  does not answer.
                properties:
                  partitions:
                    description: The parts that the objects are split into.
                    format: int32
                    type: integer
                  partitionsQuorum:
                    description: Those that can be written.
                    format: int32
                    type: integer
                  status:
                    description: '`healthy`, `degraded` or `unavailable`.'
                    type: string
                  storageNodes:
                    description: The storage nodes in the layout.
                    format: int32
                    type: integer
                  storageNodesUp:
                    description: Those that are up.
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
                description: The layout's version.
                format: int64
                type: integer
              nodes:
                description: Each node of the tiers, and each GarageNode.
                items:
                  description: NodeStatus describes one node.
                  properties:
                    connected:
                      description: Whether it is up.
                      type: boolean
                    gateway:
                      description: Whether it is a gateway.
                      type: boolean
                    inLayout:
                      description: Whether it has a role.
                      type: boolean
                    leaving:
                      description: Whether it is being drained.
                      type: boolean
                    name:
                      description: Its StatefulSet's or GarageNode's name.
                      type: string
                    nodeId:
                      description: Its ID.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              observedGeneration:
                description: The generation that this status is for.
                format: int64
                type: integer
              phase:
                description: The status in one word.
                type: string
              placement:
                description: A hash of the storage roles under which every node was
                  last seen to hold its blocks.
                type: string
              readyReplicas:
                description: Those of them that serve requests.
                format: int32
                type: integer
              replicas:
                description: The storage nodes that the operator runs outside pools,
                  with any that are draining.
                format: int32
                type: integer
              selector:
                description: Selects their pods.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'the name starts those of Services: use up to 40 letters, digits
            and dashes, starting with a letter'
          rule: self.metadata.name.matches('^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.storage.replicas
        statusReplicasPath: .status.replicas
      status: {}
