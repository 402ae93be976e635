---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: garagebuckets.garage.rajsingh.info
spec:
  group: garage.rajsingh.info
  names:
    categories:
    - garage
    kind: GarageBucket
    listKind: GarageBucketList
    plural: garagebuckets
    shortNames:
    - gb
    singular: garagebucket
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterRef.name
      name: Cluster
      type: string
    - jsonPath: .status.globalAlias
      name: Alias
      type: string
    - jsonPath: .status.size
      name: Size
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
        description: GarageBucket is a bucket in a Garage.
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
              bucketId:
                description: Attaches the bucket that has this ID, and never makes
                  one.
                pattern: ^[0-9a-f]{64}$
                type: string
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
              deletionPolicy:
                default: Delete
                description: 'What deleting this object does: `Delete` removes the
                  bucket once it is empty, and `Retain` leaves it.'
                enum:
                - Delete
                - Retain
                type: string
              globalAlias:
                description: The bucket's name in S3. The default is the object's
                  name, unless an attached bucket has an alias.
                type: string
              keyPermissions:
                description: Keys that may use the bucket, in addition to those that
                  ask for it themselves.
                items:
                  description: KeyPermission gives a key rights to the bucket.
                  properties:
                    keyRef:
                      description: The GarageKey.
                      properties:
                        name:
                          description: Its name.
                          maxLength: 253
                          minLength: 1
                          type: string
                        namespace:
                          description: Its namespace. The default is this one, and
                            another needs a GarageReferenceGrant.
                          maxLength: 63
                          type: string
                      required:
                      - name
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    owner:
                      description: Configure and delete the bucket.
                      type: boolean
                    read:
                      description: List and get objects.
                      type: boolean
                    write:
                      description: Put and delete objects.
                      type: boolean
                  required:
                  - keyRef
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 100
                type: array
              quotas:
                description: Limits. An attached bucket keeps its own until these
                  are set.
                properties:
                  maxObjects:
                    description: The most objects.
                    format: int64
                    minimum: 0
                    type: integer
                  maxSize:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The most bytes.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - clusterRef
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: What there is.
            properties:
              attached:
                description: Whether it was attached by its ID, and so rests on any
                  grant for that.
                type: boolean
              bucketId:
                description: The bucket's ID. Note it before deleting an object whose
                  policy is `Retain`.
                type: string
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
              creating:
                description: |-
                  The alias under which the bucket is being made. It is written first, so that after a crash
                  the bucket is recognised.
                type: string
              globalAlias:
                description: Its name in S3.
                type: string
              objectCount:
                description: How many there are.
                format: int64
                type: integer
              observedGeneration:
                description: The generation that this status is for.
                format: int64
                type: integer
              phase:
                description: The status in one word.
                type: string
              quotasApplied:
                description: Whether its quotas came from the spec, and so go when
                  they leave it.
                type: boolean
              size:
                description: The size of its objects.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
