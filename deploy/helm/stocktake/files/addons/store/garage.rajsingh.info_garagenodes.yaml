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
        description: GarageNode is one node of a GarageCluster whose layoutPolicy
          is Manual, or of a node-local pool.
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
              backing:
                description: '`NodeLocalPool` for a node of a pool. Only the operator
                  writes those.'
                type: string
              capacity:
                anyOf:
                - type: integer
                - type: string
                description: How much it is to store, and the default size of its
                  data claim.
                pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                x-kubernetes-int-or-string: true
              clusterRef:
                description: The GarageCluster. It cannot change.
                properties:
                  name:
                    description: Its name.
                    maxLength: 253
                    minLength: 1
                    type: string
                  namespace:
                    description: Its namespace. The default is this one, and another
                      needs a GarageReferenceGrant.
                    maxLength: 63
                    type: string
                required:
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: 'clusterRef cannot change: what is in one Garage cannot
                    move to another'
                  rule: self == oldSelf
              external:
                description: Where a node that the operator does not run listens.
                  It needs the cluster's RPC secret.
                properties:
                  address:
                    description: A host name or IP address.
                    minLength: 1
                    type: string
                  port:
                    default: 3901
                    description: The default is 3901.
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
                description: Serves requests, and stores no objects. It cannot change.
                type: boolean
                x-kubernetes-validations:
                - message: 'gateway cannot change: add another GarageNode, and delete
                    this one'
                  rule: self == oldSelf
              kubernetesNodeName:
                description: The Kubernetes node that it is on.
                type: string
              nodeId:
                description: An external node's ID, from `garage node id`.
                maxLength: 64
                pattern: ^[0-9a-f]{64}$
                type: string
              nodeLocalPoolName:
                description: That pool.
                type: string
              resources:
                description: Its container's requests and limits.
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
              storage:
                description: Its claims. A gateway has only the first.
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
              tags:
                description: Words that Garage shows beside it.
                items:
                  type: string
                type: array
              zone:
                description: Where the node is. Garage puts an object's copies in
                  as many zones as it can.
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
            - message: an external node needs nodeId, and no other takes it
              rule: has(self.external) == has(self.nodeId)
            - message: 'an external node has no pod: remove storage and resources'
              rule: '!has(self.external) || !(has(self.storage) || has(self.resources))'
            - message: 'nodeId cannot change: add another GarageNode, and delete this
                one'
              rule: has(self.nodeId) == has(oldSelf.nodeId) && (!has(self.nodeId)
                || self.nodeId == oldSelf.nodeId)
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
              connected:
                description: Whether it is up.
                type: boolean
              inLayout:
                description: Whether it has a role.
                type: boolean
              nodeId:
                description: Its ID.
                type: string
              observedGeneration:
                description: The generation that this status is for.
                format: int64
                type: integer
              phase:
                description: The status in one word.
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'the name is also a StatefulSet''s: use up to 52 letters, digits
            and dashes, starting with a letter'
          rule: self.metadata.name.matches('^[a-z]([a-z0-9-]{0,50}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
