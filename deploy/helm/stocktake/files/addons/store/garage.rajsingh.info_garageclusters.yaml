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
                  clusterRef:
                    description: The GarageCluster whose Garage the gateways join.
                    properties:
                      name:
                        description: The name of the GarageCluster, which must be
                          in the same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rpcSecretRef:
                    description: |-
                      The Secret with the RPC secret of the Garage that the gateways join. With `clusterRef`, the default is that
                      cluster's RPC secret.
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
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: set either clusterRef or adminApiEndpoint
                  rule: has(self.clusterRef) != has(self.adminApiEndpoint)
                - message: set adminApiEndpoint and adminTokenSecretRef together
                  rule: has(self.adminApiEndpoint) == has(self.adminTokenSecretRef)
              database:
                description: The settings of the metadata database, as in v1beta2.
                properties:
                  engine:
                    description: |-
                      The database engine. The default is `sqlite`. `lmdb` is faster, but a power failure can corrupt it. The
                      engine cannot be changed once a node has a PVC, or a pool has a member.
                    enum:
                    - lmdb
                    - sqlite
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              deletionPolicy:
                description: What deleting the cluster does, as in v1beta2.
                type: string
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
              layoutManagement:
                description: Additional conditions for a layout change, as in v1beta2.
                properties:
                  autoApply:
                    description: It must be true if it is set. The operator always
                      applies the changes that it stages.
                    type: boolean
                  drain:
                    description: The conditions for removing a storage node.
                    properties:
                      unverifiedPeersPolicy:
                        description: |-
                          With `Block`, no storage node of this cluster is removed while the layout has a storage node that the cluster
                          does not run, because that node's consistency mode is unknown. The default is `AssumeConsistent`.
                        enum:
                        - Block
                        - AssumeConsistent
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  minNodesHealthy:
                    description: The number of storage nodes, at all sites, that must
                      be up before the operator changes the layout.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
                  service:
                    description: The settings of the Service `<name>`, which has the
                      S3, admin and web ports.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add to the Service.
                        type: object
                      externalTrafficPolicy:
                        description: The external traffic policy of a `NodePort` or
                          `LoadBalancer` Service. The default is `Cluster`.
                        enum:
                        - Cluster
                        - Local
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add to the Service. They cannot replace
                          the operator's own labels.
                        type: object
                      loadBalancerIP:
                        description: The address to request for a load balancer.
                        type: string
                      loadBalancerSourceRanges:
                        description: The CIDRs from which a load balancer accepts
                          clients.
                        items:
                          type: string
                        type: array
                      type:
                        description: The type of the Service. The default is `ClusterIP`.
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              podDisruptionBudget:
                description: |-
                  The PodDisruptionBudget of the tier. By default one storage node may be evicted at a time, and the gateways
                  have no budget.
                properties:
                  enabled:
                    description: If false, the tier has no PodDisruptionBudget. The
                      default is true.
                    type: boolean
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The number or percentage of the tier's pods that
                      may be unavailable. The default is 1.
                    x-kubernetes-int-or-string: true
                  minAvailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The number or percentage of the tier's pods that
                      must stay available.
                    x-kubernetes-int-or-string: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: set only one of minAvailable and maxUnavailable
                  rule: '!has(self.minAvailable) || !has(self.maxUnavailable)'
              publicEndpoint:
                description: Exposes the nodes' RPC ports, as in v1beta2.
                properties:
                  loadBalancer:
                    description: The settings for the type `LoadBalancer`. A node
                      advertises the address of its load balancer.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add to the Service.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add to the Service. They cannot replace
                          the operator's own labels.
                        type: object
                      perNode:
                        description: |-
                          If true, each node gets its own load balancer. It must be true for more than one node, because a peer
                          has to reach a particular node.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  nodePort:
                    description: The settings for the type `NodePort`, which requires
                      them.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add to the Service.
                        type: object
                      basePort:
                        description: The node port of the first node. Each further
                          node gets the next port. By default Kubernetes chooses them.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      externalAddresses:
                        description: |-
                          The host names or IP addresses at which peers reach the Kubernetes nodes. The Garage nodes advertise them
                          in turn.
                        items:
                          minLength: 1
                          type: string
                        minItems: 1
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add to the Service. They cannot replace
                          the operator's own labels.
                        type: object
                    required:
                    - externalAddresses
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type:
                    description: The type of each node's RPC Service.
                    enum:
                    - LoadBalancer
                    - NodePort
                    type: string
                required:
                - type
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
                  zoneRedundancyMinZones:
                    description: The number of zones for the mode `AtLeast`, which
                      requires it. It must not exceed `factor`.
                    format: int32
                    minimum: 1
                    type: integer
                  zoneRedundancyMode:
                    description: |-
                      Over how many zones the copies of an object are spread. With `Maximum`, as many as possible. With `AtLeast`,
                      `zoneRedundancyMinZones` or more. By default the layout keeps its setting, which starts as `Maximum`.
                    enum:
                    - Maximum
                    - AtLeast
                    type: string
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
                description: The volumes of each node.
                properties:
                  data:
                    description: The volume that holds the contents of the objects.
                    properties:
                      accessModes:
                        description: The access modes of the PVC. The default is `ReadWriteOnce`.
                          They cannot be changed.
                        items:
                          enum:
                          - ReadWriteOnce
                          - ReadWriteOncePod
                          - ReadWriteMany
                          type: string
                        type: array
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode. For an `EmptyDir` it is
                          the size limit, and by default there is none.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume: `PersistentVolumeClaim`, the default, or `EmptyDir`. With `EmptyDir`, a node loses
                          its identity and its data whenever its pod is replaced. A node's two volumes must have the same type, which
                          cannot be changed.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  layoutPolicy:
                    description: Whether the cluster accepts GarageNodes, as in v1beta2.
                    enum:
                    - Auto
                    - Manual
                    type: string
                  metadata:
                    description: The volume that holds the node's identity and its
                      index of objects.
                    properties:
                      accessModes:
                        description: The access modes of the PVC. The default is `ReadWriteOnce`.
                          They cannot be changed.
                        items:
                          enum:
                          - ReadWriteOnce
                          - ReadWriteOncePod
                          - ReadWriteMany
                          type: string
                        type: array
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode. For an `EmptyDir` it is
                          the size limit, and by default there is none.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume: `PersistentVolumeClaim`, the default, or `EmptyDir`. With `EmptyDir`, a node loses
                          its identity and its data whenever its pod is replaced. A node's two volumes must have the same type, which
                          cannot be changed.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              topologySpreadConstraints:
                description: The topology spread constraints of the tier's pods. They
                  do not apply to pools.
                items:
                  description: TopologySpreadConstraint specifies how to spread matching
                    pods among the given topology.
                  properties:
                    labelSelector:
                      description: |-
                        LabelSelector is used to find matching pods.
                        Pods that match this label selector are counted to determine the number of pods
                        in their corresponding topology domain.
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
                    matchLabelKeys:
                      description: |-
                        MatchLabelKeys is a set of pod label keys to select the pods over which
                        spreading will be calculated. The keys are used to lookup values from the
                        incoming pod labels, those key-value labels are ANDed with labelSelector
                        to select the group of existing pods over which spreading will be calculated
                        for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector.
                        MatchLabelKeys cannot be set when LabelSelector isn't set.
                        Keys that don't exist in the incoming pod labels will
                        be ignored. A null or empty list means only match against labelSelector.

                        This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                      items:
                        type: string
                      type: array
                      x-kubernetes-list-type: atomic
                    maxSkew:
                      description: |-
                        MaxSkew describes the degree to which pods may be unevenly distributed.
                        When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference
                        between the number of matching pods in the target topology and the global minimum.
                        The global minimum is the minimum number of matching pods in an eligible domain
                        or zero if the number of eligible domains is less than MinDomains.
                        For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                        labelSelector spread as 2/2/1:
                        In this case, the global minimum is 1.
                        | zone1 | zone2 | zone3 |
                        |  P P  |  P P  |   P   |
                        - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2;
                        scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2)
                        violate MaxSkew(1).
                        - if MaxSkew is 2, incoming pod can be scheduled onto any zone.
                        When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence
                        to topologies that satisfy it.
                        It's a required field. Default value is 1 and 0 is not allowed.
                      format: int32
                      type: integer
                    minDomains:
                      description: |-
                        MinDomains indicates a minimum number of eligible domains.
                        When the number of eligible domains with matching topology keys is less than minDomains,
                        Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed.
                        And when the number of eligible domains with matching topology keys equals or greater than minDomains,
                        this value has no effect on scheduling.
                        As a result, when the number of eligible domains is less than minDomains,
                        scheduler won't schedule more than maxSkew Pods to those domains.
                        If value is nil, the constraint behaves as if MinDomains is equal to 1.
                        Valid values are integers greater than 0.
                        When value is not nil, WhenUnsatisfiable must be DoNotSchedule.

                        For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same
                        labelSelector spread as 2/2/2:
                        | zone1 | zone2 | zone3 |
                        |  P P  |  P P  |  P P  |
                        The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0.
                        In this situation, new pod with the same labelSelector cannot be scheduled,
                        because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones,
                        it will violate MaxSkew.
                      format: int32
                      type: integer
                    nodeAffinityPolicy:
                      description: |-
                        NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector
                        when calculating pod topology spread skew. Options are:
                        - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations.
                        - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.

                        If this value is nil, the behavior is equivalent to the Honor policy.
                      type: string
                    nodeTaintsPolicy:
                      description: |-
                        NodeTaintsPolicy indicates how we will treat node taints when calculating
                        pod topology spread skew. Options are:
                        - Honor: nodes without taints, along with tainted nodes for which the incoming pod
                        has a toleration, are included.
                        - Ignore: node taints are ignored. All nodes are included.

                        If this value is nil, the behavior is equivalent to the Ignore policy.
                      type: string
                    topologyKey:
                      description: |-
                        TopologyKey is the key of node labels. Nodes that have a label with this key
                        and identical values are considered to be in the same topology.
                        We consider each <key, value> as a "bucket", and try to put balanced number
                        of pods into each bucket.
                        We define a domain as a particular instance of a topology.
                        Also, we define an eligible domain as a domain whose nodes meet the requirements of
                        nodeAffinityPolicy and nodeTaintsPolicy.
                        e.g. If TopologyKey is "kubernetes.io/hostname", each Node is a domain of that topology.
                        And, if TopologyKey is "topology.kubernetes.io/zone", each zone is a domain of that topology.
                        It's a required field.
                      type: string
                    whenUnsatisfiable:
                      description: |-
                        WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy
                        the spread constraint.
                        - DoNotSchedule (default) tells the scheduler not to schedule it.
                        - ScheduleAnyway tells the scheduler to schedule the pod in any location,
                          but giving higher precedence to topologies that would help reduce the
                          skew.
                        A constraint is considered "Unsatisfiable" for an incoming pod
                        if and only if every possible node assignment for that pod would violate
                        "MaxSkew" on some topology.
                        For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                        labelSelector spread as 3/1/1:
                        | zone1 | zone2 | zone3 |
                        | P P P |   P   |   P   |
                        If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled
                        to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies
                        MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler
                        won't make it *more* imbalanced.
                        It's a required field.
                      type: string
                  required:
                  - maxSkew
                  - topologyKey
                  - whenUnsatisfiable
                  type: object
                type: array
              webApi:
                description: The endpoint that serves websites, as in v1beta2.
                properties:
                  addHostToMetrics:
                    description: If true, the web endpoint's metrics have a label
                      for the requested host name.
                    type: boolean
                  bindPort:
                    description: The port of the web endpoint. The default is 3902.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                  enabled:
                    description: If false, the nodes serve no websites. The default
                      is true.
                    type: boolean
                  rootDomain:
                    description: |-
                      The suffix that follows a bucket's name in the host name of its website. The default is
                      `.<name>.<namespace>.svc`.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              zone:
                description: The Garage zone of the nodes, as in v1beta2.
                type: string
              zoneFrom:
                description: Where the zone of each storage node comes from, as in
                  v1beta2.
                properties:
                  nodeLabel:
                    description: The label of a Kubernetes node whose value is the
                      zone of the storage nodes that run there.
                    minLength: 1
                    type: string
                required:
                - nodeLabel
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: 'connectTo cannot be added or removed: the existing buckets
                and keys would stay in the current Garage'
              rule: has(self.connectTo) == has(oldSelf.connectTo)
            - message: 'whether the cluster is an edge gateway cannot change: gateway,
                connectTo.clusterRef and connectTo.rpcSecretRef decide that'
              rule: (has(self.connectTo) && (!has(self.connectTo.adminApiEndpoint)
                || has(self.gateway) && self.gateway && (has(self.connectTo.clusterRef)
                || has(self.connectTo.rpcSecretRef)))) == (has(oldSelf.connectTo)
                && (!has(oldSelf.connectTo.adminApiEndpoint) || has(oldSelf.gateway)
                && oldSelf.gateway && (has(oldSelf.connectTo.clusterRef) || has(oldSelf.connectTo.rpcSecretRef))))
            - message: 'storage.layoutPolicy cannot change: every storage node would
                be replaced'
              rule: (has(self.storage) && has(self.storage.layoutPolicy) && self.storage.layoutPolicy
                == 'Manual') == (has(oldSelf.storage) && has(oldSelf.storage.layoutPolicy)
                && oldSelf.storage.layoutPolicy == 'Manual')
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
                  web:
                    description: The URL of the web endpoint. It is absent if the
                      nodes serve no websites.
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
                description: |-
                  Another Garage. With `clusterRef` or `rpcSecretRef`, the gateway tier joins it. Otherwise the operator uses it
                  instead of running nodes, and does not change its layout.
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
                  clusterRef:
                    description: The GarageCluster whose Garage the gateways join.
                    properties:
                      name:
                        description: The name of the GarageCluster, which must be
                          in the same namespace.
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  rpcSecretRef:
                    description: |-
                      The Secret with the RPC secret of the Garage that the gateways join. With `clusterRef`, the default is that
                      cluster's RPC secret.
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
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: set either clusterRef or adminApiEndpoint
                  rule: has(self.clusterRef) != has(self.adminApiEndpoint)
                - message: set adminApiEndpoint and adminTokenSecretRef together
                  rule: has(self.adminApiEndpoint) == has(self.adminTokenSecretRef)
              database:
                description: The settings of the metadata database.
                properties:
                  engine:
                    description: |-
                      The database engine. The default is `sqlite`. `lmdb` is faster, but a power failure can corrupt it. The
                      engine cannot be changed once a node has a PVC, or a pool has a member.
                    enum:
                    - lmdb
                    - sqlite
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              deletionPolicy:
                description: |-
                  What deleting the cluster does. It must be `Destroy`, the default: the nodes stop without handing over their
                  data, and their PVCs and host paths are kept.
                type: string
              gateway:
                description: The gateway tier, whose nodes serve requests but store
                  no objects.
                properties:
                  metadata:
                    description: The volume that holds the node's identity.
                    properties:
                      accessModes:
                        description: The access modes of the PVC. The default is `ReadWriteOnce`.
                          They cannot be changed.
                        items:
                          enum:
                          - ReadWriteOnce
                          - ReadWriteOncePod
                          - ReadWriteMany
                          type: string
                        type: array
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode. For an `EmptyDir` it is
                          the size limit, and by default there is none.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume: `PersistentVolumeClaim`, the default, or `EmptyDir`. With `EmptyDir`, a node loses
                          its identity and its data whenever its pod is replaced. A node's two volumes must have the same type, which
                          cannot be changed.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podDisruptionBudget:
                    description: |-
                      The PodDisruptionBudget of the tier. By default one storage node may be evicted at a time, and the gateways
                      have no budget.
                    properties:
                      enabled:
                        description: If false, the tier has no PodDisruptionBudget.
                          The default is true.
                        type: boolean
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        description: The number or percentage of the tier's pods that
                          may be unavailable. The default is 1.
                        x-kubernetes-int-or-string: true
                      minAvailable:
                        anyOf:
                        - type: integer
                        - type: string
                        description: The number or percentage of the tier's pods that
                          must stay available.
                        x-kubernetes-int-or-string: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - message: set only one of minAvailable and maxUnavailable
                      rule: '!has(self.minAvailable) || !has(self.maxUnavailable)'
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
                  rpcPublicAddr:
                    description: The `host:port` that each gateway advertises to its
                      peers. `{ordinal}` is replaced with the gateway's number.
                    type: string
                  topologySpreadConstraints:
                    description: The topology spread constraints of the tier's pods.
                      They do not apply to pools.
                    items:
                      description: TopologySpreadConstraint specifies how to spread
                        matching pods among the given topology.
                      properties:
                        labelSelector:
                          description: |-
                            LabelSelector is used to find matching pods.
                            Pods that match this label selector are counted to determine the number of pods
                            in their corresponding topology domain.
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
                        matchLabelKeys:
                          description: |-
                            MatchLabelKeys is a set of pod label keys to select the pods over which
                            spreading will be calculated. The keys are used to lookup values from the
                            incoming pod labels, those key-value labels are ANDed with labelSelector
                            to select the group of existing pods over which spreading will be calculated
                            for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector.
                            MatchLabelKeys cannot be set when LabelSelector isn't set.
                            Keys that don't exist in the incoming pod labels will
                            be ignored. A null or empty list means only match against labelSelector.

                            This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        maxSkew:
                          description: |-
                            MaxSkew describes the degree to which pods may be unevenly distributed.
                            When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference
                            between the number of matching pods in the target topology and the global minimum.
                            The global minimum is the minimum number of matching pods in an eligible domain
                            or zero if the number of eligible domains is less than MinDomains.
                            For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                            labelSelector spread as 2/2/1:
                            In this case, the global minimum is 1.
                            | zone1 | zone2 | zone3 |
                            |  P P  |  P P  |   P   |
                            - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2;
                            scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2)
                            violate MaxSkew(1).
                            - if MaxSkew is 2, incoming pod can be scheduled onto any zone.
                            When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence
                            to topologies that satisfy it.
                            It's a required field. Default value is 1 and 0 is not allowed.
                          format: int32
                          type: integer
                        minDomains:
                          description: |-
                            MinDomains indicates a minimum number of eligible domains.
                            When the number of eligible domains with matching topology keys is less than minDomains,
                            Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed.
                            And when the number of eligible domains with matching topology keys equals or greater than minDomains,
                            this value has no effect on scheduling.
                            As a result, when the number of eligible domains is less than minDomains,
                            scheduler won't schedule more than maxSkew Pods to those domains.
                            If value is nil, the constraint behaves as if MinDomains is equal to 1.
                            Valid values are integers greater than 0.
                            When value is not nil, WhenUnsatisfiable must be DoNotSchedule.

                            For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same
                            labelSelector spread as 2/2/2:
                            | zone1 | zone2 | zone3 |
                            |  P P  |  P P  |  P P  |
                            The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0.
                            In this situation, new pod with the same labelSelector cannot be scheduled,
                            because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones,
                            it will violate MaxSkew.
                          format: int32
                          type: integer
                        nodeAffinityPolicy:
                          description: |-
                            NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector
                            when calculating pod topology spread skew. Options are:
                            - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations.
                            - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.

                            If this value is nil, the behavior is equivalent to the Honor policy.
                          type: string
                        nodeTaintsPolicy:
                          description: |-
                            NodeTaintsPolicy indicates how we will treat node taints when calculating
                            pod topology spread skew. Options are:
                            - Honor: nodes without taints, along with tainted nodes for which the incoming pod
                            has a toleration, are included.
                            - Ignore: node taints are ignored. All nodes are included.

                            If this value is nil, the behavior is equivalent to the Ignore policy.
                          type: string
                        topologyKey:
                          description: |-
                            TopologyKey is the key of node labels. Nodes that have a label with this key
                            and identical values are considered to be in the same topology.
                            We consider each <key, value> as a "bucket", and try to put balanced number
                            of pods into each bucket.
                            We define a domain as a particular instance of a topology.
                            Also, we define an eligible domain as a domain whose nodes meet the requirements of
                            nodeAffinityPolicy and nodeTaintsPolicy.
                            e.g. If TopologyKey is "kubernetes.io/hostname", each Node is a domain of that topology.
                            And, if TopologyKey is "topology.kubernetes.io/zone", each zone is a domain of that topology.
                            It's a required field.
                          type: string
                        whenUnsatisfiable:
                          description: |-
                            WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy
                            the spread constraint.
                            - DoNotSchedule (default) tells the scheduler not to schedule it.
                            - ScheduleAnyway tells the scheduler to schedule the pod in any location,
                              but giving higher precedence to topologies that would help reduce the
                              skew.
                            A constraint is considered "Unsatisfiable" for an incoming pod
                            if and only if every possible node assignment for that pod would violate
                            "MaxSkew" on some topology.
                            For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                            labelSelector spread as 3/1/1:
                            | zone1 | zone2 | zone3 |
                            | P P P |   P   |   P   |
                            If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled
                            to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies
                            MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler
                            won't make it *more* imbalanced.
                            It's a required field.
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              image:
                description: The container image. It must contain Garage 2 at `/garage`.
                  The default is the chart's `store.garage.image`.
                type: string
              layoutManagement:
                description: Additional conditions for a layout change.
                properties:
                  autoApply:
                    description: It must be true if it is set. The operator always
                      applies the changes that it stages.
                    type: boolean
                  drain:
                    description: The conditions for removing a storage node.
                    properties:
                      unverifiedPeersPolicy:
                        description: |-
                          With `Block`, no storage node of this cluster is removed while the layout has a storage node that the cluster
                          does not run, because that node's consistency mode is unknown. The default is `AssumeConsistent`.
                        enum:
                        - Block
                        - AssumeConsistent
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  minNodesHealthy:
                    description: The number of storage nodes, at all sites, that must
                      be up before the operator changes the layout.
                    format: int32
                    minimum: 0
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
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
                  service:
                    description: The settings of the Service `<name>`, which has the
                      S3, admin and web ports.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add to the Service.
                        type: object
                      externalTrafficPolicy:
                        description: The external traffic policy of a `NodePort` or
                          `LoadBalancer` Service. The default is `Cluster`.
                        enum:
                        - Cluster
                        - Local
                        type: string
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add to the Service. They cannot replace
                          the operator's own labels.
                        type: object
                      loadBalancerIP:
                        description: The address to request for a load balancer.
                        type: string
                      loadBalancerSourceRanges:
                        description: The CIDRs from which a load balancer accepts
                          clients.
                        items:
                          type: string
                        type: array
                      type:
                        description: The type of the Service. The default is `ClusterIP`.
                        enum:
                        - ClusterIP
                        - NodePort
                        - LoadBalancer
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              publicEndpoint:
                description: |-
                  Exposes the RPC port of each node of the storage tier outside the Kubernetes cluster. In a cluster without
                  that tier, it exposes the gateways.
                properties:
                  loadBalancer:
                    description: The settings for the type `LoadBalancer`. A node
                      advertises the address of its load balancer.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add to the Service.
                        type: object
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add to the Service. They cannot replace
                          the operator's own labels.
                        type: object
                      perNode:
                        description: |-
                          If true, each node gets its own load balancer. It must be true for more than one node, because a peer
                          has to reach a particular node.
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  nodePort:
                    description: The settings for the type `NodePort`, which requires
                      them.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        description: Annotations to add to the Service.
                        type: object
                      basePort:
                        description: The node port of the first node. Each further
                          node gets the next port. By default Kubernetes chooses them.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      externalAddresses:
                        description: |-
                          The host names or IP addresses at which peers reach the Kubernetes nodes. The Garage nodes advertise them
                          in turn.
                        items:
                          minLength: 1
                          type: string
                        minItems: 1
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        description: Labels to add to the Service. They cannot replace
                          the operator's own labels.
                        type: object
                    required:
                    - externalAddresses
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  type:
                    description: The type of each node's RPC Service.
                    enum:
                    - LoadBalancer
                    - NodePort
                    type: string
                required:
                - type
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
                  zoneRedundancyMinZones:
                    description: The number of zones for the mode `AtLeast`, which
                      requires it. It must not exceed `factor`.
                    format: int32
                    minimum: 1
                    type: integer
                  zoneRedundancyMode:
                    description: |-
                      Over how many zones the copies of an object are spread. With `Maximum`, as many as possible. With `AtLeast`,
                      `zoneRedundancyMinZones` or more. By default the layout keeps its setting, which starts as `Maximum`.
                    enum:
                    - Maximum
                    - AtLeast
                    type: string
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
                      accessModes:
                        description: The access modes of the PVC. The default is `ReadWriteOnce`.
                          They cannot be changed.
                        items:
                          enum:
                          - ReadWriteOnce
                          - ReadWriteOncePod
                          - ReadWriteMany
                          type: string
                        type: array
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode. For an `EmptyDir` it is
                          the size limit, and by default there is none.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume: `PersistentVolumeClaim`, the default, or `EmptyDir`. With `EmptyDir`, a node loses
                          its identity and its data whenever its pod is replaced. A node's two volumes must have the same type, which
                          cannot be changed.
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  layoutPolicy:
                    description: |-
                      With `Manual`, the cluster accepts GarageNodes in addition to its pools, and `replicas` must be 0. The default
                      is `Auto`. It cannot be changed.
                    enum:
                    - Auto
                    - Manual
                    type: string
                  metadata:
                    description: The volume that holds the node's identity and its
                      index of objects.
                    properties:
                      accessModes:
                        description: The access modes of the PVC. The default is `ReadWriteOnce`.
                          They cannot be changed.
                        items:
                          enum:
                          - ReadWriteOnce
                          - ReadWriteOncePod
                          - ReadWriteMany
                          type: string
                        type: array
                      size:
                        anyOf:
                        - type: integer
                        - type: string
                        description: |-
                          The size of the PVC. It can grow if the storage class allows expansion, and cannot shrink. The default is
                          1Gi for metadata. For data it is 10Gi, or the `capacity` of a GarageNode. For an `EmptyDir` it is
                          the size limit, and by default there is none.
                        pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                        x-kubernetes-int-or-string: true
                      storageClassName:
                        description: The storage class of the PVC. The default is
                          the Kubernetes cluster's default class. It cannot be changed.
                        type: string
                      type:
                        description: |-
                          The type of the volume: `PersistentVolumeClaim`, the default, or `EmptyDir`. With `EmptyDir`, a node loses
                          its identity and its data whenever its pod is replaced. A node's two volumes must have the same type, which
                          cannot be changed.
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
                        network:
                          description: The settings for connections from other sites.
                          properties:
                            rpcPublicAddrTemplate:
                              description: |-
                                The `host:port` at which other sites reach each member. It must contain `{nodeName}`, which is replaced with
                                the name of the Kubernetes node. The address is published in the tag `rpc-address:` of the member's role.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        podTemplate:
                          description: The settings of the pool's pods.
                          properties:
                            priorityClassName:
                              description: The PriorityClass of the pods. The classes
                                whose names start with `system-` are rejected.
                              type: string
                            resources:
                              description: The resource requests and limits of each
                                member's container. The default is `storage.resources`.
                              properties:
                                claims:
                                  description: |-
                                    Claims lists the names of resources, defined in spec.resourceClaims,
                                    that are used by this container.

                                    This field depends on the
                                    DynamicResourceAllocation feature gate.

                                    This field is immutable. It can only be set for containers.
                                  items:
                                    description: ResourceClaim references one entry
                                      in PodSpec.ResourceClaims.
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
                  podDisruptionBudget:
                    description: |-
                      The PodDisruptionBudget of the tier. By default one storage node may be evicted at a time, and the gateways
                      have no budget.
                    properties:
                      enabled:
                        description: If false, the tier has no PodDisruptionBudget.
                          The default is true.
                        type: boolean
                      maxUnavailable:
                        anyOf:
                        - type: integer
                        - type: string
                        description: The number or percentage of the tier's pods that
                          may be unavailable. The default is 1.
                        x-kubernetes-int-or-string: true
                      minAvailable:
                        anyOf:
                        - type: integer
                        - type: string
                        description: The number or percentage of the tier's pods that
                          must stay available.
                        x-kubernetes-int-or-string: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    x-kubernetes-validations:
                    - message: set only one of minAvailable and maxUnavailable
                      rule: '!has(self.minAvailable) || !has(self.maxUnavailable)'
                  replicas:
                    default: 3
                    description: The number of storage nodes outside pools. The default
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
                  topologySpreadConstraints:
                    description: The topology spread constraints of the tier's pods.
                      They do not apply to pools.
                    items:
                      description: TopologySpreadConstraint specifies how to spread
                        matching pods among the given topology.
                      properties:
                        labelSelector:
                          description: |-
                            LabelSelector is used to find matching pods.
                            Pods that match this label selector are counted to determine the number of pods
                            in their corresponding topology domain.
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
                        matchLabelKeys:
                          description: |-
                            MatchLabelKeys is a set of pod label keys to select the pods over which
                            spreading will be calculated. The keys are used to lookup values from the
                            incoming pod labels, those key-value labels are ANDed with labelSelector
                            to select the group of existing pods over which spreading will be calculated
                            for the incoming pod. The same key is forbidden to exist in both MatchLabelKeys and LabelSelector.
                            MatchLabelKeys cannot be set when LabelSelector isn't set.
                            Keys that don't exist in the incoming pod labels will
                            be ignored. A null or empty list means only match against labelSelector.

                            This is a beta field and requires the MatchLabelKeysInPodTopologySpread feature gate to be enabled (enabled by default).
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                        maxSkew:
                          description: |-
                            MaxSkew describes the degree to which pods may be unevenly distributed.
                            When `whenUnsatisfiable=DoNotSchedule`, it is the maximum permitted difference
                            between the number of matching pods in the target topology and the global minimum.
                            The global minimum is the minimum number of matching pods in an eligible domain
                            or zero if the number of eligible domains is less than MinDomains.
                            For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                            labelSelector spread as 2/2/1:
                            In this case, the global minimum is 1.
                            | zone1 | zone2 | zone3 |
                            |  P P  |  P P  |   P   |
                            - if MaxSkew is 1, incoming pod can only be scheduled to zone3 to become 2/2/2;
                            scheduling it onto zone1(zone2) would make the ActualSkew(3-1) on zone1(zone2)
                            violate MaxSkew(1).
                            - if MaxSkew is 2, incoming pod can be scheduled onto any zone.
                            When `whenUnsatisfiable=ScheduleAnyway`, it is used to give higher precedence
                            to topologies that satisfy it.
                            It's a required field. Default value is 1 and 0 is not allowed.
                          format: int32
                          type: integer
                        minDomains:
                          description: |-
                            MinDomains indicates a minimum number of eligible domains.
                            When the number of eligible domains with matching topology keys is less than minDomains,
                            Pod Topology Spread treats "global minimum" as 0, and then the calculation of Skew is performed.
                            And when the number of eligible domains with matching topology keys equals or greater than minDomains,
                            this value has no effect on scheduling.
                            As a result, when the number of eligible domains is less than minDomains,
                            scheduler won't schedule more than maxSkew Pods to those domains.
                            If value is nil, the constraint behaves as if MinDomains is equal to 1.
                            Valid values are integers greater than 0.
                            When value is not nil, WhenUnsatisfiable must be DoNotSchedule.

                            For example, in a 3-zone cluster, MaxSkew is set to 2, MinDomains is set to 5 and pods with the same
                            labelSelector spread as 2/2/2:
                            | zone1 | zone2 | zone3 |
                            |  P P  |  P P  |  P P  |
                            The number of domains is less than 5(MinDomains), so "global minimum" is treated as 0.
                            In this situation, new pod with the same labelSelector cannot be scheduled,
                            because computed skew will be 3(3 - 0) if new Pod is scheduled to any of the three zones,
                            it will violate MaxSkew.
                          format: int32
                          type: integer
                        nodeAffinityPolicy:
                          description: |-
                            NodeAffinityPolicy indicates how we will treat Pod's nodeAffinity/nodeSelector
                            when calculating pod topology spread skew. Options are:
                            - Honor: only nodes matching nodeAffinity/nodeSelector are included in the calculations.
                            - Ignore: nodeAffinity/nodeSelector are ignored. All nodes are included in the calculations.

                            If this value is nil, the behavior is equivalent to the Honor policy.
                          type: string
                        nodeTaintsPolicy:
                          description: |-
                            NodeTaintsPolicy indicates how we will treat node taints when calculating
                            pod topology spread skew. Options are:
                            - Honor: nodes without taints, along with tainted nodes for which the incoming pod
                            has a toleration, are included.
                            - Ignore: node taints are ignored. All nodes are included.

                            If this value is nil, the behavior is equivalent to the Ignore policy.
                          type: string
                        topologyKey:
                          description: |-
                            TopologyKey is the key of node labels. Nodes that have a label with this key
                            and identical values are considered to be in the same topology.
                            We consider each <key, value> as a "bucket", and try to put balanced number
                            of pods into each bucket.
                            We define a domain as a particular instance of a topology.
                            Also, we define an eligible domain as a domain whose nodes meet the requirements of
                            nodeAffinityPolicy and nodeTaintsPolicy.
                            e.g. If TopologyKey is "kubernetes.io/hostname", each Node is a domain of that topology.
                            And, if TopologyKey is "topology.kubernetes.io/zone", each zone is a domain of that topology.
                            It's a required field.
                          type: string
                        whenUnsatisfiable:
                          description: |-
                            WhenUnsatisfiable indicates how to deal with a pod if it doesn't satisfy
                            the spread constraint.
                            - DoNotSchedule (default) tells the scheduler not to schedule it.
                            - ScheduleAnyway tells the scheduler to schedule the pod in any location,
                              but giving higher precedence to topologies that would help reduce the
                              skew.
                            A constraint is considered "Unsatisfiable" for an incoming pod
                            if and only if every possible node assignment for that pod would violate
                            "MaxSkew" on some topology.
                            For example, in a 3-zone cluster, MaxSkew is set to 1, and pods with the same
                            labelSelector spread as 3/1/1:
                            | zone1 | zone2 | zone3 |
                            | P P P |   P   |   P   |
                            If WhenUnsatisfiable is set to DoNotSchedule, incoming pod can only be scheduled
                            to zone2(zone3) to become 3/2/1(3/1/2) as ActualSkew(2-1) on zone2(zone3) satisfies
                            MaxSkew(1). In other words, the cluster can still be imbalanced, but scheduler
                            won't make it *more* imbalanced.
                            It's a required field.
                          type: string
                      required:
                      - maxSkew
                      - topologyKey
                      - whenUnsatisfiable
                      type: object
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              webApi:
                description: The endpoint that serves buckets as websites. Without
                  this field, the nodes serve no websites.
                properties:
                  addHostToMetrics:
                    description: If true, the web endpoint's metrics have a label
                      for the requested host name.
                    type: boolean
                  bindPort:
                    description: The port of the web endpoint. The default is 3902.
                    format: int32
                    maximum: 65535
                    minimum: 1024
                    type: integer
                  enabled:
                    description: If false, the nodes serve no websites. The default
                      is true.
                    type: boolean
                  rootDomain:
                    description: |-
                      The suffix that follows a bucket's name in the host name of its website. The default is
                      `.<name>.<namespace>.svc`.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              zone:
                description: The Garage zone of the storage tier, the gateway tier
                  and the pools. The default is `default`.
                type: string
              zoneFrom:
                description: |-
                  Takes the zone of each node of the storage tier and the pools from a label of its Kubernetes node. A node
                  whose Kubernetes node lacks the label is in `zone`.
                properties:
                  nodeLabel:
                    description: The label of a Kubernetes node whose value is the
                      zone of the storage nodes that run there.
                    minLength: 1
                    type: string
                required:
                - nodeLabel
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: 'connectTo cannot be added or removed: the existing buckets
                and keys would stay in the current Garage'
              rule: has(self.connectTo) == has(oldSelf.connectTo)
            - message: 'whether the cluster is an edge gateway cannot change: gateway,
                connectTo.clusterRef and connectTo.rpcSecretRef decide that'
              rule: (has(self.connectTo) && (!has(self.connectTo.adminApiEndpoint)
                || has(self.gateway) && (has(self.connectTo.clusterRef) || has(self.connectTo.rpcSecretRef))))
                == (has(oldSelf.connectTo) && (!has(oldSelf.connectTo.adminApiEndpoint)
                || has(oldSelf.gateway) && (has(oldSelf.connectTo.clusterRef) || has(oldSelf.connectTo.rpcSecretRef))))
            - message: 'storage.layoutPolicy cannot change: every storage node would
                be replaced'
              rule: (has(self.storage) && has(self.storage.layoutPolicy) && self.storage.layoutPolicy
                == 'Manual') == (has(oldSelf.storage) && has(oldSelf.storage.layoutPolicy)
                && oldSelf.storage.layoutPolicy == 'Manual')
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
                  web:
                    description: The URL of the web endpoint. It is absent if the
                      nodes serve no websites.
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
