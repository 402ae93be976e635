---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: garagenodes.garage.rajsingh.info
spec:
  group: garage.rajsingh.info
  names:
    categories:
    - garage
    kind: GarageNode
    listKind: GarageNodeList
    plural: garagenodes
    shortNames:
    - gn
    singular: garagenode
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterRef.name
      name: Cluster
      type: string
    - jsonPath: .spec.zone
      name: Zone
      type: string
    - jsonPath: .spec.capacity
      name: Capacity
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
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          GarageNode is one Garage node. It belongs to a GarageCluster whose layoutPolicy is Manual, or to a
          node-local pool.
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
            description: The desired state of the node.
            properties:
              backing:
                description: Set to `NodeLocalPool` if the node belongs to a pool.
                  Only the operator writes such GarageNodes.
                type: string
              capacity:
                anyOf:
                - type: integer
                - type: string
                description: The amount of data that the node should store. It is
                  also the default size of the node's data PVC.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
              clusterRef:
                description: The GarageCluster that the node belongs to. It must be
                  in the same namespace, and cannot be changed.
                properties:
                  name:
                    description: The name of the referenced object.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: |-
                      The namespace of the referenced object. The default is the namespace of this object. Where another namespace
                      is allowed, it needs a GarageReferenceGrant.
                    maxLength: 63
                    type: string
                required:
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: 'clusterRef cannot change: nothing can be moved from one
                    Garage to another'
                  rule: self == oldSelf
              containerSecurityContext:
                description: The restrictions on the container. They cannot be loosened.
                properties:
                  allowPrivilegeEscalation:
                    description: It must be false if it is set.
                    type: boolean
                  readOnlyRootFilesystem:
                    description: It must be true if it is set.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              external:
                description: The RPC address of a node that the operator does not
                  run. That node must use the cluster's RPC secret.
                properties:
                  address:
                    description: The host name or IP address of the node.
                    minLength: 1
                    type: string
                  port:
                    default: 3901
                    description: The RPC port of the node. The default is 3901.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                required:
                - address
                type: object
                x-kubernetes-preserve-unknown-fields: true
              gateway:
                default: false
                description: If true, the node serves requests but stores no objects.
                  It cannot be changed.
                type: boolean
                x-kubernetes-validations:
                - message: 'gateway cannot change: add another GarageNode, and delete
                    this one'
                  rule: self == oldSelf
              imagePullPolicy:
                description: The pull policy of the Garage image.
                enum:
                - Always
                - IfNotPresent
                - Never
                type: string
              kubernetesNodeName:
                description: The Kubernetes node that a pool's node runs on. Only
                  the operator sets it.
                type: string
              maintenance:
                description: The settings for manual maintenance.
                properties:
                  suspended:
                    description: |-
                      If true, the operator does not create or change the node's StatefulSet, PVCs, Service or role. It still drains
                      the node if the GarageNode is deleted.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              network:
                description: The settings for connections from other nodes.
                properties:
                  rpcPublicAddr:
                    description: |-
                      The `host:port` that the node advertises to its peers. The default is the address of its `publicEndpoint`, or
                      else of its Service.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              nodeId:
                description: The ID of an external node, as printed by `garage node
                  id`.
                maxLength: 64
                pattern: ^[0-9a-f]{64}$
                type: string
              nodeLocalPoolName:
                description: The name of the pool that the node belongs to. Only the
                  operator sets it.
                type: string
              publicEndpoint:
                description: Exposes the node's RPC port outside the Kubernetes cluster.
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
              resources:
                description: The resource requests and limits of the node's container.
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
              securityContext:
                description: The user and the groups of the pod. The defaults come
                  from the chart's `store.garage`.
                properties:
                  fsGroup:
                    description: The group that owns the volumes, which must not be
                      0.
                    format: int64
                    type: integer
                  runAsGroup:
                    description: The group ID, which must not be 0.
                    format: int64
                    type: integer
                  runAsNonRoot:
                    description: It must be true if it is set. The pod never runs
                      as root.
                    type: boolean
                  runAsUser:
                    description: The user ID, which must not be 0.
                    format: int64
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              serviceAccountName:
                description: |-
                  The ServiceAccount of the pod. It must have the label `garage.rajsingh.info/allow-nodes: "true"`. Its token
                  is not mounted.
                pattern: ^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$
                type: string
              storage:
                description: The volumes of the node. A gateway has only the metadata
                  volume.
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
                  dataFsync:
                    description: If false, the node does not flush each block to disk.
                      The default is true.
                    type: boolean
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
                  metadataFsync:
                    description: If false, the node does not flush its metadata to
                      disk after each write. The default is true.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              tags:
                description: Tags that Garage shows next to the node.
                items:
                  type: string
                type: array
              topologySpreadConstraints:
                description: The topology spread constraints of the pod.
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
              zone:
                description: The Garage zone of the node. Garage spreads the copies
                  of an object over as many zones as it can.
                minLength: 1
                type: string
            required:
            - clusterRef
            - zone
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: 'set capacity, or gateway: true'
              rule: self.gateway != has(self.capacity)
            - message: nodeId must be set for an external node, and only for an external
                node
              rule: has(self.external) == has(self.nodeId)
            - message: 'an external node has no pod: remove storage and resources'
              rule: '!has(self.external) || !(has(self.storage) || has(self.resources))'
            - message: 'nodeId cannot change: add another GarageNode, and delete this
                one'
              rule: has(self.nodeId) == has(oldSelf.nodeId) && (!has(self.nodeId)
                || self.nodeId == oldSelf.nodeId)
          status:
            description: The observed state of the node.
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
              connected:
                description: True if the node is up.
                type: boolean
              inLayout:
                description: True if the node has a role in the layout.
                type: boolean
              nodeId:
                description: The ID of the node in Garage.
                type: string
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              phase:
                description: A one-word summary of the status.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'the name is also used for a StatefulSet: use up to 52 letters,
            digits and dashes, starting with a letter'
          rule: self.metadata.name.matches('^[a-z]([a-z0-9-]{0,50}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
