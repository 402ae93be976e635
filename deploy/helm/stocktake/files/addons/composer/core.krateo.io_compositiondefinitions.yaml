---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: compositiondefinitions.core.krateo.io
spec:
  group: core.krateo.io
  names:
    kind: CompositionDefinition
    listKind: CompositionDefinitionList
    plural: compositiondefinitions
    singular: compositiondefinition
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.kind
      name: Kind
      type: string
    - jsonPath: .status.apiVersion
      name: API Version
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: CompositionDefinition offers a Helm chart as a kind.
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
            description: The chart, and what its instances may do and show.
            properties:
              apiRef:
                description: A RESTAction, whose result those fields can read as `.api`.
                properties:
                  extras:
                    description: Values to send with each call.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  name:
                    description: Its name.
                    type: string
                  namespace:
                    description: Its namespace. The default is the definition's.
                    type: string
                required:
                - name
                type: object
              chart:
                description: Where the chart is. It needs a `values.schema.json`.
                properties:
                  credentials:
                    description: A login, which is sent only to the URL's host.
                    properties:
                      passwordRef:
                        description: Where the password is.
                        properties:
                          key:
                            description: The value's key.
                            type: string
                          name:
                            description: The Secret.
                            type: string
                          namespace:
                            description: Its namespace. The default is the definition's.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                      username:
                        description: The user.
                        type: string
                    required:
                    - passwordRef
                    - username
                    type: object
                  repo:
                    description: The chart's name in that repository, or below that
                      OCI path.
                    type: string
                  url:
                    description: '`oci://host/path`, a chart repository, or a `.tgz`
                      archive.'
                    type: string
                  version:
                    description: A version or a range, which is resolved each time
                      that the spec changes. The default is the newest.
                    type: string
                required:
                - url
                type: object
              permissions:
                description: What an instance may do beyond what the chart itself
                  shows to be intended.
                properties:
                  lookups:
                    description: Objects that templates may read with `lookup`, beside
                      the instance's own.
                    items:
                      description: ObjectRule matches objects.
                      properties:
                        group:
                          description: Their API group. The default is the core one.
                          type: string
                        kind:
                          description: Their kind.
                          type: string
                        namespace:
                          description: Their namespace, or `*` for any. The default
                            is the instance's, or none for a cluster-wide kind.
                          type: string
                      required:
                      - kind
                      type: object
                    type: array
                  objects:
                    description: Objects that values may add, or shape freely.
                    items:
                      description: ObjectRule matches objects.
                      properties:
                        group:
                          description: Their API group. The default is the core one.
                          type: string
                        kind:
                          description: Their kind.
                          type: string
                        namespace:
                          description: Their namespace, or `*` for any. The default
                            is the instance's, or none for a cluster-wide kind.
                          type: string
                      required:
                      - kind
                      type: object
                    type: array
                  rules:
                    description: More rights for the instance's identity, in its namespace.
                      The binder asks for some of a binding's author.
                    items:
                      description: Rule is one of RBAC's.
                      properties:
                        apiGroups:
                          description: As in a Role.
                          items:
                            type: string
                          minItems: 1
                          type: array
                        resourceNames:
                          description: As in a Role. `{name}` is the release's name.
                          items:
                            type: string
                          type: array
                        resources:
                          description: As in a Role.
                          items:
                            type: string
                          minItems: 1
                          type: array
                        verbs:
                          description: As in a Role.
                          items:
                            type: string
                          minItems: 1
                          type: array
                      required:
                      - apiGroups
                      - resources
                      - verbs
                      type: object
                    type: array
                type: object
              statusDataTemplate:
                description: Fields to write in each instance's status.
                items:
                  description: StatusField is one projected field.
                  properties:
                    expression:
                      description: '`${ jq }` over `self`, `spec`, `status`, `helm`,
                        `api` and `managed`, or else plain text.'
                      type: string
                    forPath:
                      description: Its place below `status`, with dots between the
                        names.
                      type: string
                    type:
                      description: What the result has to be. A field of one of the
                        first four is also a column of `kubectl get`.
                      enum:
                      - string
                      - integer
                      - number
                      - boolean
                      - object
                      - array
                      type: string
                  required:
                  - expression
                  - forPath
                  type: object
                maxItems: 64
                type: array
              upgradePolicy:
                description: When instances move to a new version of the chart. The
                  default is `Automatic`.
                enum:
                - Automatic
                - Manual
                - Paused
                type: string
            required:
            - chart
            type: object
          status:
            description: The kind that has been made of it.
            properties:
              apiVersion:
                description: Its API version, for the current chart.
                type: string
              conditions:
                description: '`Ready`.'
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
              kind:
                description: The generated kind.
                type: string
              observedGeneration:
                description: The generation that this is for.
                format: int64
                type: integer
              resource:
                description: Its plural.
                type: string
              versions:
                description: The versions of the chart that are served, with the current
                  one last.
                items:
                  description: ChartVersion is one that has been offered.
                  properties:
                    credentials:
                      description: A login, which is sent only to the URL's host.
                      properties:
                        passwordRef:
                          description: Where the password is.
                          properties:
                            key:
                              description: The value's key.
                              type: string
                            name:
                              description: The Secret.
                              type: string
                            namespace:
                              description: Its namespace. The default is the definition's.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                        username:
                          description: The user.
                          type: string
                      required:
                      - passwordRef
                      - username
                      type: object
                    digest:
                      description: The SHA-256 of its archive.
                      type: string
                    repo:
                      description: The chart's name in that repository, or below that
                        OCI path.
                      type: string
                    url:
                      description: '`oci://host/path`, a chart repository, or a `.tgz`
                        archive.'
                      type: string
                    version:
                      description: A version or a range, which is resolved each time
                        that the spec changes. The default is the newest.
                      type: string
                  required:
                  - digest
                  - url
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
