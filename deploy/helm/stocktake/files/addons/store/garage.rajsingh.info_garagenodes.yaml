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
              kubernetesNodeName:
                description: The Kubernetes node that a pool's node runs on. Only
                  the operator sets it.
                type: string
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
              storage:
                description: The PVCs of the node. A gateway has only the metadata
                  PVC.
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
              tags:
                description: Tags that Garage shows next to the node.
                items:
                  type: string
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
