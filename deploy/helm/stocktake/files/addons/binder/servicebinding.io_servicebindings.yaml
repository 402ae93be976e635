---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: servicebindings.servicebinding.io
spec:
  group: servicebinding.io
  names:
    categories:
    - bindings
    kind: ServiceBinding
    listKind: ServiceBindingList
    plural: servicebindings
    singular: servicebinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: ServiceBinding mounts the connection details of one service into
          workloads, as files.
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
            description: The service, and the workloads to bind it to.
            properties:
              env:
                description: The values to expose as environment variables as well
                  as files.
                items:
                  description: EnvMapping exposes one value of the service as an environment
                    variable.
                  properties:
                    key:
                      description: The key of the value in the binding's Secret.
                      type: string
                    name:
                      description: The name of the environment variable.
                      type: string
                  required:
                  - key
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              name:
                description: The name of the directory under `$SERVICE_BINDING_ROOT`
                  that holds the files. The default is `metadata.name`.
                type: string
              provider:
                description: The content of the `provider` file. It overrides the
                  value that the service provides.
                type: string
              service:
                description: The service that provides the values.
                properties:
                  apiVersion:
                    description: The API group and version of the service.
                    type: string
                  kind:
                    description: The kind of the service.
                    type: string
                  name:
                    description: The name of the service.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                description: The content of the `type` file. It overrides the value
                  that the service provides.
                type: string
              workload:
                description: The workloads that receive the values.
                properties:
                  apiVersion:
                    description: The API group and version of the workloads.
                    type: string
                  containers:
                    description: |-
                      The names of the containers and init containers to bind. By default, all of them are bound. A name that matches
                      no container is ignored.
                    items:
                      type: string
                    type: array
                  kind:
                    description: The kind of the workloads.
                    type: string
                  name:
                    description: |-
                      The name of a single workload. The binding is not ready until that workload exists. Set either `name` or
                      `selector`.
                    type: string
                  selector:
                    description: |-
                      A label selector for the workloads. It also applies to workloads that are created later. Set either `name` or
                      `selector`.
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
                - apiVersion
                - kind
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - service
            - workload
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: The observed state of the binding.
            properties:
              binding:
                description: The Secret that is mounted into the workloads.
                properties:
                  name:
                    description: The name of the Secret, which is in the binding's
                      namespace.
                    type: string
                required:
                - name
                type: object
              conditions:
                description: The `Ready` condition, and a condition for each step
                  of binding.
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
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              touched:
                description: |-
                  The workload resources in which this binding may have changed objects. The binder lists a resource here before
                  it changes any of its objects, so that unbinding finds them all.
                items:
                  description: Resource identifies an API resource, such as deployments
                    in apps/v1.
                  properties:
                    group:
                      description: The API group of the resource.
                      type: string
                    kind:
                      description: The kind of the resource, such as `Deployment`.
                      type: string
                    resource:
                      description: The plural name of the resource, such as `deployments`.
                      type: string
                    version:
                      description: The API version of the resource.
                      type: string
                  required:
                  - kind
                  - resource
                  - version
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
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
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
        description: ServiceBinding mounts the connection details of one service into
          workloads, as files.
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
            description: The service, and the workloads to bind it to.
            properties:
              env:
                description: The values to expose as environment variables as well
                  as files.
                items:
                  description: EnvMapping exposes one value of the service as an environment
                    variable.
                  properties:
                    key:
                      description: The key of the value in the binding's Secret.
                      type: string
                    name:
                      description: The name of the environment variable.
                      type: string
                  required:
                  - key
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              name:
                description: The name of the directory under `$SERVICE_BINDING_ROOT`
                  that holds the files. The default is `metadata.name`.
                type: string
              provider:
                description: The content of the `provider` file. It overrides the
                  value that the service provides.
                type: string
              service:
                description: The service that provides the values.
                properties:
                  apiVersion:
                    description: The API group and version of the service.
                    type: string
                  kind:
                    description: The kind of the service.
                    type: string
                  name:
                    description: The name of the service.
                    type: string
                required:
                - apiVersion
                - kind
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
              type:
                description: The content of the `type` file. It overrides the value
                  that the service provides.
                type: string
              workload:
                description: The workloads that receive the values.
                properties:
                  apiVersion:
                    description: The API group and version of the workloads.
                    type: string
                  containers:
                    description: |-
                      The names of the containers and init containers to bind. By default, all of them are bound. A name that matches
                      no container is ignored.
                    items:
                      type: string
                    type: array
                  kind:
                    description: The kind of the workloads.
                    type: string
                  name:
                    description: |-
                      The name of a single workload. The binding is not ready until that workload exists. Set either `name` or
                      `selector`.
                    type: string
                  selector:
                    description: |-
                      A label selector for the workloads. It also applies to workloads that are created later. Set either `name` or
                      `selector`.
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
                - apiVersion
                - kind
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - service
            - workload
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: The observed state of the binding.
            properties:
              binding:
                description: The Secret that is mounted into the workloads.
                properties:
                  name:
                    description: The name of the Secret, which is in the binding's
                      namespace.
                    type: string
                required:
                - name
                type: object
              conditions:
                description: The `Ready` condition, and a condition for each step
                  of binding.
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
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              touched:
                description: |-
                  The workload resources in which this binding may have changed objects. The binder lists a resource here before
                  it changes any of its objects, so that unbinding finds them all.
                items:
                  description: Resource identifies an API resource, such as deployments
                    in apps/v1.
                  properties:
                    group:
                      description: The API group of the resource.
                      type: string
                    kind:
                      description: The kind of the resource, such as `Deployment`.
                      type: string
                    resource:
                      description: The plural name of the resource, such as `deployments`.
                      type: string
                    version:
                      description: The API version of the resource.
                      type: string
                  required:
                  - kind
                  - resource
                  - version
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
