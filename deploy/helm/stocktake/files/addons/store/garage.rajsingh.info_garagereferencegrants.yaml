---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: garagereferencegrants.garage.rajsingh.info
spec:
  group: garage.rajsingh.info
  names:
    categories:
    - garage
    kind: GarageReferenceGrant
    listKind: GarageReferenceGrantList
    plural: garagereferencegrants
    shortNames:
    - grg
    singular: garagereferencegrant
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.userCount
      name: Users
      type: integer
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
        description: GarageReferenceGrant allows objects in other namespaces to refer
          to objects in the grant's namespace.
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
            description: The references that the grant allows.
            properties:
              from:
                description: The objects that may refer to this namespace.
                items:
                  description: GrantFrom selects the objects of one kind in one or
                    more namespaces.
                  properties:
                    kind:
                      description: The kind of the referring objects. `GarageAdminToken`
                        is accepted, but has no effect.
                      enum:
                      - GarageBucket
                      - GarageKey
                      - GarageAdminToken
                      type: string
                    namespace:
                      description: The namespace of the referring objects. Set either
                        this or `namespaceSelector`.
                      minLength: 1
                      type: string
                    namespaceSelector:
                      description: Selects the namespaces of the referring objects
                        by their labels. Use labels that tenants cannot set.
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
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - kind
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-validations:
                  - message: set one of namespace and namespaceSelector
                    rule: has(self.__namespace__) != has(self.namespaceSelector)
                maxItems: 256
                minItems: 1
                type: array
              to:
                description: |-
                  The objects that may be referred to. The default is every GarageCluster and every GarageBucket, but no
                  GarageKey.
                items:
                  description: GrantTo selects the objects that may be referred to.
                  properties:
                    kind:
                      description: The kind of the objects that may be referred to.
                      enum:
                      - GarageCluster
                      - GarageBucket
                      - GarageKey
                      type: string
                    name:
                      description: |-
                        The name of one object, or the ID of a bucket that has no GarageBucket. The default is every object of the
                        kind.
                      minLength: 1
                      type: string
                  required:
                  - kind
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 256
                type: array
            required:
            - from
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: The observed state of the grant.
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
              inUseBy:
                description: A sorted list of up to 1,000 objects that rely on the
                  grant. If it is empty, the grant is safe to remove.
                items:
                  description: GrantUser is an object that relies on a grant.
                  properties:
                    kind:
                      description: The kind of the object.
                      type: string
                    name:
                      description: The name of the object.
                      type: string
                    namespace:
                      description: The namespace of the object.
                      type: string
                  required:
                  - kind
                  - name
                  - namespace
                  type: object
                type: array
              observedGeneration:
                description: The generation of the object that this status describes.
                format: int64
                type: integer
              phase:
                description: A one-word summary of the status.
                type: string
              userCount:
                description: The total number of objects that rely on the grant.
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
