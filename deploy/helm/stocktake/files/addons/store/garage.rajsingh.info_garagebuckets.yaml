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
        description: GarageBucket is an S3 bucket in a GarageCluster.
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
            description: The desired state of the bucket.
            properties:
              bucketId:
                description: The ID of an existing bucket to attach. If it is set,
                  the operator never creates a bucket.
                pattern: ^[0-9a-f]{64}$
                type: string
              clusterRef:
                description: The GarageCluster that holds the bucket. It cannot be
                  changed.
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
              deletionPolicy:
                default: Delete
                description: |-
                  What happens to the bucket when this object is deleted. `Delete`, the default, removes the bucket once it is
                  empty. `Retain` leaves it in Garage.
                enum:
                - Delete
                - Retain
                type: string
              globalAlias:
                description: |-
                  The bucket's name in S3. The default is the name of this object, except that an attached bucket keeps an
                  alias that it already has.
                type: string
              keyPermissions:
                description: The keys that may use the bucket, in addition to keys
                  that list it in their own `bucketPermissions`.
                items:
                  description: KeyPermission gives a key permissions on the bucket.
                  properties:
                    keyRef:
                      description: The GarageKey that gets the permissions.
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
                    owner:
                      description: Allows the key to configure and delete the bucket.
                      type: boolean
                    read:
                      description: Allows the key to list and get objects.
                      type: boolean
                    write:
                      description: Allows the key to put and delete objects.
                      type: boolean
                  required:
                  - keyRef
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 100
                type: array
              lifecycle:
                description: Removes old objects and uploads. The bucket keeps its
                  existing rules until this field is set.
                properties:
                  rules:
                    description: The rules, which replace all others on the bucket.
                    items:
                      description: LifecycleRule selects objects, and says when to
                        remove them.
                      properties:
                        abortIncompleteMultipartUploadDays:
                          description: The age in days at which an unfinished multipart
                            upload is aborted.
                          format: int32
                          minimum: 1
                          type: integer
                        expirationDate:
                          description: The time from which the objects are deleted.
                            It must be midnight in UTC.
                          format: date-time
                          type: string
                        expirationDays:
                          description: The age in days at which an object is deleted.
                            It cannot be combined with `expirationDate`.
                          format: int32
                          minimum: 1
                          type: integer
                        filter:
                          description: The conditions that an object must all meet.
                            By default the rule covers every object.
                          properties:
                            objectSizeGreaterThan:
                              description: The size in bytes that the object must
                                exceed.
                              format: int64
                              minimum: 0
                              type: integer
                            objectSizeLessThan:
                              description: The size in bytes that the object must
                                stay below.
                              format: int64
                              minimum: 1
                              type: integer
                            prefix:
                              description: The start of the object's name.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        id:
                          description: The name of the rule.
                          minLength: 1
                          type: string
                        status:
                          description: Whether Garage runs the rule. The default is
                            `Enabled`.
                          enum:
                          - Enabled
                          - Disabled
                          type: string
                      required:
                      - id
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    maxItems: 1000
                    type: array
                    x-kubernetes-list-map-keys:
                    - id
                    x-kubernetes-list-type: map
                type: object
                x-kubernetes-preserve-unknown-fields: true
              quotas:
                description: The limits of the bucket. An attached bucket keeps its
                  existing quotas until this field is set.
                properties:
                  maxObjects:
                    description: The maximum number of objects in the bucket.
                    format: int64
                    minimum: 0
                    type: integer
                  maxSize:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The maximum total size of the objects in the bucket.
                    pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                    x-kubernetes-int-or-string: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              website:
                description: Serves the bucket as a public website. The bucket keeps
                  its existing settings until this field is set.
                properties:
                  enabled:
                    description: If true, anyone who can reach Garage's web endpoint
                      can read every object in the bucket.
                    type: boolean
                  errorDocument:
                    description: The object that is served for a path that does not
                      exist.
                    type: string
                  indexDocument:
                    description: The object that is served for a directory. The default
                      is `index.html`.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - clusterRef
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: The observed state of the bucket.
            properties:
              attached:
                description: |-
                  True if the bucket was attached by its ID. Outside the cluster's namespace, an attached bucket keeps needing
                  the grant for that ID.
                type: boolean
              bucketId:
                description: |-
                  The ID of the bucket in Garage. Save it before you delete an object whose policy is `Retain`, because you
                  need it to attach the bucket again.
                type: string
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
              creating:
                description: |-
                  The alias of the bucket while it is being created. The operator records it first, so that it can recognize
                  the bucket after a crash.
                type: string
              globalAlias:
                description: The bucket's name in S3.
                type: string
              lifecycleHash:
                description: A hash of the `spec.lifecycle` that was last applied.
                type: string
              lifecycleKeyId:
                description: The ID of the temporary key with which the operator is
                  applying `spec.lifecycle`.
                type: string
              objectCount:
                description: The number of objects in the bucket.
                format: int64
                type: integer
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              phase:
                description: A one-word summary of the status.
                type: string
              quotasApplied:
                description: |-
                  True if the bucket's quotas came from `spec.quotas`. The operator then removes them when that field is
                  removed.
                type: boolean
              size:
                description: The total size of the objects in the bucket.
                type: string
              websiteApplied:
                description: True if `spec.website` has been applied. The operator
                  then turns the website off when that field is removed.
                type: boolean
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
