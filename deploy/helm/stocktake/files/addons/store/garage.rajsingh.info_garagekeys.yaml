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
        description: GarageKey is an S3 access key in a GarageCluster. The operator
          writes the credentials to a Secret.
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
            description: The desired state of the key.
            properties:
              allBuckets:
                description: |-
                  The key's permissions on every bucket, including later ones. Outside the cluster's namespace, it covers only
                  the buckets that the key could list in `bucketPermissions`.
                properties:
                  owner:
                    description: Allows the key to configure and delete the bucket.
                    type: boolean
                  read:
                    description: Allows the key to list and get objects.
                    type: boolean
                  write:
                    description: Allows the key to put and delete objects.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              bucketPermissions:
                description: The buckets that the key may use, in addition to buckets
                  that list it in their own `keyPermissions`.
                items:
                  description: BucketPermission gives the key permissions on one bucket.
                  properties:
                    bucketId:
                      description: Selects the bucket by its ID.
                      pattern: ^[0-9a-f]{64}$
                      type: string
                    bucketRef:
                      description: Selects the bucket by its GarageBucket. Set exactly
                        one of `bucketRef`, `bucketId` and `globalAlias`.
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
                    globalAlias:
                      description: Selects the bucket by its name in S3.
                      minLength: 1
                      type: string
                    owner:
                      description: Allows the key to configure and delete the bucket.
                      type: boolean
                    read:
                      description: Allows the key to list and get objects.
                      type: boolean
                    write:
                      description: Allows the key to put and delete objects.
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
                description: The GarageCluster that holds the key. It cannot be changed.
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
              expiresAt:
                description: |-
                  The time at which Garage stops accepting the key. By default a generated key never expires, and an
                  imported key keeps the expiry that it has in Garage.
                format: date-time
                type: string
              importKey:
                description: |-
                  Existing credentials to use instead of generated ones. They are read only once, and this field cannot be
                  changed.
                properties:
                  accessKeyId:
                    description: The access key ID, as an alternative to `secretRef`.
                    type: string
                  accessKeyIdKey:
                    description: The key of the access key ID in `secretRef`. The
                      default is `access-key-id`.
                    type: string
                  secretAccessKey:
                    description: The secret access key, as an alternative to `secretRef`.
                      Anyone who can read this object can see it.
                    type: string
                  secretAccessKeyKey:
                    description: The key of the secret access key in `secretRef`.
                      The default is `secret-access-key`.
                    type: string
                  secretRef:
                    description: The Secret that holds the credentials. It must be
                      in the same namespace.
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
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - message: set secretRef, or both accessKeyId and secretAccessKey
                  rule: has(self.accessKeyId) == has(self.secretAccessKey) && has(self.accessKeyId)
                    != has(self.secretRef)
              name:
                description: |-
                  The name that Garage shows for the key. The default is `<namespace>/<name>` of this object, except that an
                  imported key keeps a name that it already has.
                type: string
              neverExpires:
                description: If true, the operator also removes the expiry of an imported
                  key. It cannot be combined with `expiresAt`.
                type: boolean
              permissions:
                description: The permissions that concern no single bucket. An imported
                  key keeps its own until this field is set.
                properties:
                  createBucket:
                    description: |-
                      Allows the key to create buckets through S3. Outside the cluster's namespace, it needs the grant that a
                      GarageBucket would need.
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              secretTemplate:
                description: The settings of the Secret that the operator writes the
                  credentials to.
                properties:
                  accessKeyIdKey:
                    description: The key of the access key ID in the Secret. The default
                      is `access-key-id`.
                    type: string
                  additionalData:
                    additionalProperties:
                      type: string
                    description: Additional keys and values to write to the Secret.
                    type: object
                  bucketNameKey:
                    description: The key of the bucket's name in the Secret, if it
                      is included. The default is `bucket`.
                    type: string
                  credentialsFileKey:
                    description: The key of the credentials file in the Secret, if
                      it is included. The default is `credentials`.
                    type: string
                  credentialsFileProfile:
                    description: The profile in the credentials file. The default
                      is `default`.
                    pattern: ^[\w.-]+$
                    type: string
                  endpointKey:
                    description: The key of the S3 endpoint in the Secret. The default
                      is `endpoint`.
                    type: string
                  hostKey:
                    description: The key of the endpoint's host and port in the Secret.
                      The default is `host`.
                    type: string
                  includeBucketName:
                    description: |-
                      If true, the Secret holds the bucket's name in S3. The key must then have exactly one entry in
                      `bucketPermissions`.
                    type: boolean
                  includeCredentialsFile:
                    description: If true, the Secret also holds the credentials as
                      an AWS shared credentials file.
                    type: boolean
                  includeEndpoint:
                    description: If false, the Secret holds no endpoint, host or scheme.
                      The default is true.
                    type: boolean
                  includeRegion:
                    description: If false, the Secret holds no region. The default
                      is true.
                    type: boolean
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to put on the Secret.
                    type: object
                  name:
                    description: The name of the Secret. The default is the name of
                      this object.
                    type: string
                  regionKey:
                    description: The key of the S3 region in the Secret. The default
                      is `region`.
                    type: string
                  schemeKey:
                    description: The key of the endpoint's scheme in the Secret. The
                      default is `scheme`.
                    type: string
                  secretAccessKeyKey:
                    description: The key of the secret access key in the Secret. The
                      default is `secret-access-key`.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - clusterRef
            type: object
            x-kubernetes-preserve-unknown-fields: true
            x-kubernetes-validations:
            - message: 'importKey cannot change: create another GarageKey'
              rule: has(self.importKey) == has(oldSelf.importKey) && (!has(self.importKey)
                || self.importKey == oldSelf.importKey)
          status:
            description: The observed state of the key.
            properties:
              access:
                description: |-
                  The permissions that the operator has given the key. The operator does not change the key's permissions on
                  other buckets.
                items:
                  description: Access records the permissions that result from one
                    entry of bucketPermissions or keyPermissions.
                  properties:
                    bucketId:
                      description: The ID of the bucket.
                      type: string
                    owner:
                      description: Allows the key to configure and delete the bucket.
                      type: boolean
                    read:
                      description: Allows the key to list and get objects.
                      type: boolean
                    via:
                      description: 'What requested the permissions: `allBuckets`,
                        or an entry of `bucketPermissions` or `keyPermissions`.'
                      type: string
                    write:
                      description: Allows the key to put and delete objects.
                      type: boolean
                  required:
                  - bucketId
                  - via
                  type: object
                type: array
              accessKeyId:
                description: The access key ID.
                type: string
              binding:
                description: The same Secret as `secretRef`, in the field that servicebinding.io
                  defines.
                properties:
                  name:
                    description: The name of the Secret, which is in the same namespace.
                    type: string
                required:
                - name
                type: object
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
              expiryApplied:
                description: True if the key's expiry came from `spec.expiresAt`.
                  The operator then removes it when that field is removed.
                type: boolean
              fingerprint:
                description: A hash that tells this key from a copy of it in another
                  Garage.
                type: string
              nameApplied:
                description: True if the key's name came from `spec.name`. The operator
                  then resets it when that field is removed.
                type: boolean
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              permissionsApplied:
                description: True if `spec.permissions` has been applied. The operator
                  then revokes them when that field is removed.
                type: boolean
              phase:
                description: A one-word summary of the status.
                type: string
              secretRef:
                description: The Secret that holds the credentials.
                properties:
                  name:
                    description: The name of the Secret, which is in the same namespace.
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
