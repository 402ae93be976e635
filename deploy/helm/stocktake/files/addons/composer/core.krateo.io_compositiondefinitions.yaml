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
        description: |-
          CompositionDefinition turns a Helm chart into a Kubernetes kind.
          Each object of that kind, called an instance, is installed as a Helm release.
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
            description: Spec names the chart, and configures the permissions, upgrades
              and status of the instances.
            properties:
              apiRef:
                description: APIRef names a Krateo RESTAction. The expressions in
                  `statusDataTemplate` can read its status as `.api`.
                properties:
                  extras:
                    description: Extras are values that the composer sends with each
                      call to the RESTAction.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  name:
                    description: Name is the name of the RESTAction.
                    type: string
                  namespace:
                    description: Namespace is the namespace of the RESTAction. The
                      default is the namespace of the CompositionDefinition.
                    type: string
                required:
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
              chart:
                description: Chart locates the Helm chart. The chart must contain
                  a `values.schema.json`.
                properties:
                  credentials:
                    description: Credentials authenticate the download. The composer
                      sends them only to the host in `url`.
                    properties:
                      passwordRef:
                        description: PasswordRef selects the Secret key that holds
                          the password.
                        properties:
                          key:
                            description: Key is the key in the Secret's data.
                            type: string
                          name:
                            description: Name is the name of the Secret.
                            type: string
                          namespace:
                            description: Namespace is the namespace of the Secret.
                              The default is the namespace of the CompositionDefinition.
                            type: string
                        required:
                        - key
                        - name
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      username:
                        description: Username is the name to authenticate as.
                        type: string
                    required:
                    - passwordRef
                    - username
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  repo:
                    description: Repo is the name of the chart in the Helm repository,
                      or under the OCI path.
                    type: string
                  url:
                    description: URL is the address of an OCI repository (`oci://host/path`),
                      a Helm repository or a `.tgz` archive.
                    type: string
                  version:
                    description: |-
                      Version is a chart version or a semver range. The default is the newest version.
                      The composer resolves a range again whenever the spec changes, and records the exact version in the status.
                    type: string
                required:
                - url
                type: object
                x-kubernetes-preserve-unknown-fields: true
              permissions:
                description: Permissions allow instances to create, change or read
                  objects that the composer refuses by default.
                properties:
                  lookups:
                    description: Lookups lists the objects that templates may read
                      with `lookup`, in addition to the instance's objects.
                    items:
                      description: ObjectRule matches objects by API group, kind and
                        namespace.
                      properties:
                        group:
                          description: Group is the API group of the objects. The
                            default is the core group.
                          type: string
                        kind:
                          description: Kind is the kind of the objects.
                          type: string
                        namespace:
                          description: |-
                            Namespace is the namespace of the objects, or `*` for every namespace.
                            If it is empty, the rule matches objects in the instance's namespace, or objects of a cluster-scoped kind.
                          type: string
                      required:
                      - kind
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  objects:
                    description: Objects lists the objects that an instance's values
                      may add or change without restriction.
                    items:
                      description: ObjectRule matches objects by API group, kind and
                        namespace.
                      properties:
                        group:
                          description: Group is the API group of the objects. The
                            default is the core group.
                          type: string
                        kind:
                          description: Kind is the kind of the objects.
                          type: string
                        namespace:
                          description: |-
                            Namespace is the namespace of the objects, or `*` for every namespace.
                            If it is empty, the rule matches objects in the instance's namespace, or objects of a cluster-scoped kind.
                          type: string
                      required:
                      - kind
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                  rules:
                    description: |-
                      Rules are extra RBAC rules for the identity that applies the release. They apply in the instance's namespace.
                      A chart with a ServiceBinding needs them, because the binder checks the permissions of the binding's author.
                    items:
                      description: Rule is an RBAC policy rule.
                      properties:
                        apiGroups:
                          description: APIGroups lists the API groups that the rule
                            applies to, as in a Role.
                          items:
                            type: string
                          minItems: 1
                          type: array
                        resourceNames:
                          description: |-
                            ResourceNames limits the rule to the named objects, as in a Role.
                            The composer replaces `{name}` with the name of the Helm release.
                          items:
                            type: string
                          type: array
                        resources:
                          description: Resources lists the resources that the rule
                            applies to, as in a Role.
                          items:
                            type: string
                          minItems: 1
                          type: array
                        verbs:
                          description: Verbs lists the verbs that the rule allows,
                            as in a Role.
                          items:
                            type: string
                          minItems: 1
                          type: array
                      required:
                      - apiGroups
                      - resources
                      - verbs
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              statusDataTemplate:
                description: StatusDataTemplate lists the fields that the composer
                  computes and writes to each instance's status.
                items:
                  description: StatusField is a field that the composer computes and
                    writes to an instance's status.
                  properties:
                    expression:
                      description: |-
                        Expression is either plain text or a jq program written as `${ program }`.
                        A program can read `.self`, `.spec`, `.status`, `.helm`, `.api` and `.managed`.
                      type: string
                    forPath:
                      description: ForPath is the dot-separated path of the field
                        under `status`.
                      type: string
                    type:
                      description: |-
                        Type is the JSON type that the result must have.
                        A string, integer, number or boolean field also becomes a column of `kubectl get`.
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
                  x-kubernetes-preserve-unknown-fields: true
                maxItems: 64
                type: array
              upgradePolicy:
                description: UpgradePolicy controls when existing instances move to
                  a new chart version. The default is `Automatic`.
                enum:
                - Automatic
                - Manual
                - Paused
                type: string
            required:
            - chart
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Status describes the kind that the composer generated from
              the chart.
            properties:
              apiVersion:
                description: APIVersion is the API version of the generated kind for
                  the current chart version.
                type: string
              conditions:
                description: Conditions holds the `Ready` condition.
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
                description: Kind is the name of the generated kind.
                type: string
              observedGeneration:
                description: ObservedGeneration is the generation of the spec that
                  this status describes.
                format: int64
                type: integer
              resource:
                description: Resource is the plural resource name of the generated
                  kind.
                type: string
              versions:
                description: Versions lists the chart versions that the generated
                  CRD serves. The last entry is the current version.
                items:
                  description: ChartVersion is a chart reference that has been resolved
                    to an exact version and archive.
                  properties:
                    credentials:
                      description: Credentials authenticate the download. The composer
                        sends them only to the host in `url`.
                      properties:
                        passwordRef:
                          description: PasswordRef selects the Secret key that holds
                            the password.
                          properties:
                            key:
                              description: Key is the key in the Secret's data.
                              type: string
                            name:
                              description: Name is the name of the Secret.
                              type: string
                            namespace:
                              description: Namespace is the namespace of the Secret.
                                The default is the namespace of the CompositionDefinition.
                              type: string
                          required:
                          - key
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        username:
                          description: Username is the name to authenticate as.
                          type: string
                      required:
                      - passwordRef
                      - username
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    digest:
                      description: Digest is the SHA-256 digest of the chart archive.
                      type: string
                    repo:
                      description: Repo is the name of the chart in the Helm repository,
                        or under the OCI path.
                      type: string
                    url:
                      description: URL is the address of an OCI repository (`oci://host/path`),
                        a Helm repository or a `.tgz` archive.
                      type: string
                    version:
                      description: |-
                        Version is a chart version or a semver range. The default is the newest version.
                        The composer resolves a range again whenever the spec changes, and records the exact version in the status.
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
