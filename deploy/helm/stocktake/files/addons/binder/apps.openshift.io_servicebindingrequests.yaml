---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: servicebindingrequests.apps.openshift.io
spec:
  group: apps.openshift.io
  names:
    categories:
    - bindings
    kind: ServiceBindingRequest
    listKind: ServiceBindingRequestList
    plural: servicebindingrequests
    shortNames:
    - sbr
    singular: servicebindingrequest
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: ServiceBindingRequest gives applications the connection details
          of backing services, as environment variables.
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
            description: The backing services, and the applications to bind them to.
            properties:
              applicationSelector:
                description: The applications that receive the values. If it is not
                  set, the binder only creates the Secret.
                properties:
                  bindingSecretPath:
                    description: |-
                      The path to the field that receives the Secret's name. It works like a `secretInjection` entry of type
                      `SecretPath`, and takes precedence over `secretInjection`.
                    type: string
                  group:
                    description: The API group of the applications.
                    type: string
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      The labels that select the applications, including any that are created later. They take precedence over
                      `resourceRef`.
                    type: object
                  resource:
                    description: The plural resource name or the kind of the applications.
                      The default is `deployments`.
                    type: string
                  resourceRef:
                    description: The name of a single application. The request is
                      not ready until that application exists.
                    type: string
                  version:
                    description: The API version of the applications. The default
                      is the API server's preferred version.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              backingServiceSelectors:
                description: The services that provide the values.
                items:
                  description: BackingServiceSelector refers to an object that provides
                    values.
                  properties:
                    envVarPrefix:
                      description: |-
                        A prefix for the names of this service's environment variables, placed after `spec.envVarPrefix`. It may be
                        empty. The default is the service's kind.
                      type: string
                    group:
                      description: The API group of the service.
                      type: string
                    kind:
                      description: The kind of the service.
                      type: string
                    namespace:
                      description: The namespace of the service. If it is set, it
                        must be the request's namespace.
                      type: string
                    resourceRef:
                      description: The name of the service.
                      type: string
                    version:
                      description: The API version of the service. The default is
                        the API server's preferred version.
                      type: string
                  required:
                  - kind
                  - resourceRef
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 64
                type: array
              customEnvVar:
                description: Additional environment variables, which are built from
                  the services' values.
                items:
                  description: CustomEnvVar defines an environment variable from a
                    template.
                  properties:
                    name:
                      description: The name of the environment variable. No prefix
                        is added to it.
                      type: string
                    value:
                      description: A Go template for the value. It may use only field
                        lookups and the functions `index` and `urlquery`.
                      maxLength: 4096
                      type: string
                  required:
                  - name
                  - value
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 64
                type: array
              envVarPrefix:
                description: A prefix for the name of every environment variable that
                  comes from a service.
                type: string
              secretInjection:
                description: The fields in which each kind of application refers to
                  the Secret.
                items:
                  description: SecretInjection tells the binder where to add the Secret
                    in the applications of some resources.
                  properties:
                    path:
                      description: The path inside the application, such as `.spec.template.spec.containers`.
                      type: string
                    resources:
                      description: The resources that this entry applies to, each
                        written like `deployments.apps/v1`.
                      items:
                        type: string
                      type: array
                    type:
                      description: |-
                        The type of the path. Use `PodSpecSlice` for a path to containers, and `SecretPath` for a path to the field that
                        receives the Secret's name.
                      type: string
                  required:
                  - path
                  - resources
                  - type
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 64
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: The observed state of the request.
            properties:
              applications:
                description: The applications that are bound. At most 1,000 are listed.
                items:
                  description: Application identifies an application that is bound.
                  properties:
                    group:
                      description: The API group of the application.
                      type: string
                    kind:
                      description: The kind of the application.
                      type: string
                    name:
                      description: The name of the application.
                      type: string
                    version:
                      description: The API version of the application.
                      type: string
                  required:
                  - kind
                  - name
                  - version
                  type: object
                type: array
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
              secret:
                description: The name of the Secret that holds the environment variables.
                  It is the same as the name of the request.
                type: string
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
