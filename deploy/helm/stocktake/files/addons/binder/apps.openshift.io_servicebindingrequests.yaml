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
        description: ServiceBindingRequest gives applications the data of backing
          services, as variables.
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
            description: What to bind to what.
            properties:
              applicationSelector:
                description: The applications. Without it only the Secret is made.
                properties:
                  bindingSecretPath:
                    description: Where the Secret's name goes, as for a `SecretPath`.
                      It wins over `secretInjection`.
                    type: string
                  group:
                    description: Their API group.
                    type: string
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: Every application with these labels, now or later.
                      It wins over `resourceRef`.
                    type: object
                  resource:
                    description: Their plural or their kind. The default is `deployments`.
                    type: string
                  resourceRef:
                    description: One application, which has to exist.
                    type: string
                  version:
                    description: Their version. The default is the API server's preferred
                      one.
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              backingServiceSelectors:
                description: The services.
                items:
                  description: BackingServiceSelector names a service.
                  properties:
                    envVarPrefix:
                      description: Its part of each variable's name, which may be
                        empty. The default is its kind.
                      type: string
                    group:
                      description: Its API group.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    namespace:
                      description: Its namespace, which can only be this one.
                      type: string
                    resourceRef:
                      description: Its name.
                      type: string
                    version:
                      description: Its version. The default is the API server's preferred
                        one.
                      type: string
                  required:
                  - kind
                  - resourceRef
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 64
                type: array
              customEnvVar:
                description: More variables, made from the others.
                items:
                  description: CustomEnvVar is one more variable.
                  properties:
                    name:
                      description: Its name, which gets no prefix.
                      type: string
                    value:
                      description: A Go template of fields, `index` and `urlquery`.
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
                description: Starts the name of each service's variables.
                type: string
              secretInjection:
                description: Where the Secret goes in each kind of application.
                items:
                  description: SecretInjection says where some resources take a Secret.
                  properties:
                    path:
                      description: The path, as in `.spec.template.spec.containers`.
                      type: string
                    resources:
                      description: The resources, each as in `deployments.apps/v1`.
                      items:
                        type: string
                      type: array
                    type:
                      description: '`PodSpecSlice` if the path leads to containers,
                        and `SecretPath` if it leads to where the Secret''s name goes.'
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
            description: How that went.
            properties:
              applications:
                description: The applications that are bound, up to 1,000.
                items:
                  description: Application is one that is bound.
                  properties:
                    group:
                      description: Its API group.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    version:
                      description: Its version.
                      type: string
                  required:
                  - kind
                  - name
                  - version
                  type: object
                type: array
              conditions:
                description: '`Ready`, and one for each step.'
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
              secret:
                description: The Secret with the variables, which is named after the
                  request.
                type: string
              touched:
                description: |-
                  The resources among which something may be bound. It is written before any is changed, so
                  that unbinding misses none.
                items:
                  description: Resource is a kind of object, as the API server serves
                    it.
                  properties:
                    group:
                      description: Its API group.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    resource:
                      description: Its plural.
                      type: string
                    version:
                      description: Its version.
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
