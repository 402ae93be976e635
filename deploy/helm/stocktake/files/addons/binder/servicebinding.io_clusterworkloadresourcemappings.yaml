---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: clusterworkloadresourcemappings.servicebinding.io
spec:
  group: servicebinding.io
  names:
    kind: ClusterWorkloadResourceMapping
    listKind: ClusterWorkloadResourceMappingList
    plural: clusterworkloadresourcemappings
    singular: clusterworkloadresourcemapping
  scope: Cluster
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: ClusterWorkloadResourceMapping says where a kind keeps the parts
          of its pods. Its name is <plural>.<group>.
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
            description: The places.
            properties:
              versions:
                description: One for each version.
                items:
                  description: MappingVersion has the places for one version.
                  properties:
                    annotations:
                      description: The pod's annotations. The default is `.spec.template.metadata.annotations`.
                      type: string
                    containers:
                      description: The default is the containers and init containers
                        below `.spec.template.spec`.
                      items:
                        description: MappingContainer leads to containers, and within
                          each.
                        properties:
                          env:
                            description: Its variables. The default is `.env`.
                            type: string
                          name:
                            description: Its name. Without this, a binding's `containers`
                              does not apply.
                            type: string
                          path:
                            description: Leads to each, as in `.spec.workers[*].container`.
                            type: string
                          volumeMounts:
                            description: Its mounts. The default is `.volumeMounts`.
                            type: string
                        required:
                        - path
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    version:
                      description: The version, or `*` for any that has no entry of
                        its own.
                      type: string
                    volumes:
                      description: The pod's volumes. The default is `.spec.template.spec.volumes`.
                      type: string
                  required:
                  - version
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
