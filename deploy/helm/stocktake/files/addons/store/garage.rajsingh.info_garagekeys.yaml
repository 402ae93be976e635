---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: garagekeys.garage.rajsingh.info
spec:
  group: garage.rajsingh.info
  names:
    categories:
    - garage
    kind: GarageKey
    listKind: GarageKeyList
    plural: garagekeys
    shortNames:
    - gk
    singular: garagekey
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.clusterRef.name
      name: Cluster
      type: string
    - jsonPath: .status.accessKeyId
      name: Key
      type: string
    - jsonPath: .status.secretRef.name
      name: Secret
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
        description: GarageKey is an S3 key, and the Secret that holds it.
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
              bucketPermissions:
                description: Buckets that the key may use, in addition to those that
                  name it themselves.
                items:
                  description: BucketPermission gives the key rights to one bucket.
                  properties:
                    bucketId:
                      description: The bucket, by its ID.
                      pattern: ^[0-9a-f]{64}$
                      type: string
                    bucketRef:
                      description: The bucket, by its GarageBucket.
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
                    globalAlias:
                      description: The bucket, by its name in S3.
                      minLength: 1
                      type: string
                    owner:
                      description: Configure and delete the bucket.
                      type: boolean
                    read:
                      description: List and get objects.
                      type: boolean
                    write:
                      description: Put and delete objects.
                      type: boolean
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: set one of bucketRef, bucketId and globalAlias
                    rule: '[has(self.bucketRef), has(self.bucketId), has(self.globalAlias)].exists_one(set,
                      set)'
                maxItems: 100
                type: array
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
              expiresAt:
                description: When Garage stops accepting the key. The default is never.
                format: date-time
                type: string
              importKey:
                description: A key to use in place of a new one. It is read once,
                  and cannot change.
                properties:
                  accessKeyId:
                    description: The ID itself.
                    type: string
                  accessKeyIdKey:
                    description: The ID's key in that Secret. The default is `access-key-id`.
                    type: string
                  secretAccessKey:
                    description: The secret itself, which whoever reads this object
                      can then see.
                    type: string
                  secretAccessKeyKey:
                    description: The secret's key in that Secret. The default is `secret-access-key`.
                    type: string
                  secretRef:
                    description: A Secret that holds them, which must be in this namespace.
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
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: set secretRef, or both accessKeyId and secretAccessKey
                  rule: has(self.accessKeyId) == has(self.secretAccessKey) && has(self.accessKeyId)
                    != has(self.secretRef)
              secretTemplate:
                description: The Secret to make.
                properties:
                  accessKeyIdKey:
                    description: The default is `access-key-id`.
                    type: string
                  additionalData:
                    additionalProperties:
                      type: string
                    description: More values for the Secret.
                    type: object
                  endpointKey:
                    description: The default is `endpoint`.
                    type: string
                  name:
                    description: The default is the object's name.
                    type: string
                  secretAccessKeyKey:
                    description: The default is `secret-access-key`.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - clusterRef
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: 'importKey cannot change: make another GarageKey'
              rule: has(self.importKey) == has(oldSelf.importKey) && (!has(self.importKey)
                || self.importKey == oldSelf.importKey)
          status:
            description: What there is.
            properties:
              access:
                description: The rights that the operator has given it. Those to other
                  buckets are left alone.
                items:
                  description: Access is the result of one entry of bucketPermissions
                    or keyPermissions.
                  properties:
                    bucketId:
                      description: The bucket.
                      type: string
                    owner:
                      description: Configure and delete the bucket.
                      type: boolean
                    read:
                      description: List and get objects.
                      type: boolean
                    via:
                      description: The entry that asks for it.
                      type: string
                    write:
                      description: Put and delete objects.
                      type: boolean
                  required:
                  - bucketId
                  - via
                  type: object
                type: array
              accessKeyId:
                description: The key's ID.
                type: string
              binding:
                description: The same, where a service binding looks for it.
                properties:
                  name:
                    description: Its name, in this namespace.
                    type: string
                required:
                - name
                type: object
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
              observedGeneration:
                description: The generation that this status is for.
                format: int64
                type: integer
              phase:
                description: The status in one word.
                type: string
              secretRef:
                description: Its Secret.
                properties:
                  name:
                    description: Its name, in this namespace.
                    type: string
                required:
                - name
                type: object
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
