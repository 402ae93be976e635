---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: scangrants.stocktake.dev
spec:
  group: stocktake.dev
  names:
    categories:
    - stocktake
    kind: ScanGrant
    listKind: ScanGrantList
    plural: scangrants
    singular: scangrant
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .status.inUseBy
      name: In use by
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ScanGrant lets tenants' scans use resources in the grant's namespace.
          It has no effect unless tenancy is enabled.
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
            description: Which scans may use which resources.
            properties:
              from:
                description: The namespaces whose scans receive the grant.
                items:
                  description: GrantFrom names namespaces.
                  properties:
                    namespace:
                      description: One namespace.
                      minLength: 1
                      type: string
                    namespaceSelector:
                      description: Every namespace with these labels, so use labels
                        that tenants cannot set.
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
                  type: object
                  x-kubernetes-validations:
                  - message: set one of namespace and namespaceSelector
                    rule: has(self.__namespace__) != has(self.namespaceSelector)
                maxItems: 256
                minItems: 1
                type: array
              to:
                description: What those scans may use. The default is `Workloads`.
                items:
                  description: GrantTo names what is granted.
                  properties:
                    kind:
                      description: The kind of resource or setting that is granted.
                      enum:
                      - Workloads
                      - Secret
                      - PersistentVolumeClaim
                      - ServiceAccount
                      - Endpoint
                      - ScannerImage
                      - JobSettings
                      - VaultRole
                      type: string
                    name:
                      description: |-
                        The object's name, an endpoint's host and port, or a pattern of scanner images. If it is not set, all of
                        that kind are granted.
                      minLength: 1
                      type: string
                    pathPrefix:
                      description: |-
                        The part of the output that scans are confined to. `{namespace}` stands for the scan's namespace. The
                        default is `{namespace}`, and `/` is the whole output.
                      maxLength: 256
                      type: string
                      x-kubernetes-validations:
                      - message: pathPrefix cannot hold ..
                        rule: '!self.contains(''..'')'
                      - message: the only placeholder in pathPrefix is {namespace}
                        rule: '!self.replace(''{namespace}'', '''').matches(''[{}]'')'
                  required:
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: 'Workloads and JobSettings are granted whole: remove
                      name'
                    rule: '!has(self.name) || !(self.kind in [''Workloads'', ''JobSettings''])'
                  - message: pathPrefix is for the Secret, PVC, ServiceAccount or
                      VaultRole that gives access to an output
                    rule: '!has(self.pathPrefix) || self.kind in [''Secret'', ''PersistentVolumeClaim'',
                      ''ServiceAccount'', ''VaultRole'']'
                maxItems: 64
                type: array
            required:
            - from
            type: object
          status:
            description: Whether the grant is valid, and which scans use it.
            properties:
              conditions:
                description: One condition, `Valid`. It is false if an entry can match
                  nothing, and its message names the entry.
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
                description: |-
                  The scans that use the grant, as `namespace/name`, sorted, up to 1,000. If there are none, the grant is
                  safe to delete.
                items:
                  type: string
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
