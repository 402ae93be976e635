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
        description: |-
          ClusterWorkloadResourceMapping tells the binder where a workload kind keeps its containers, volumes and pod
          annotations. Its name must be the `<plural>.<group>` of that kind.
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
            description: The paths to the containers, volumes and pod annotations.
            properties:
              versions:
                description: The paths for each API version of the workload kind.
                items:
                  description: MappingVersion holds the paths for one API version
                    of the workload kind.
                  properties:
                    annotations:
                      description: The path to the pod's annotations. The default
                        is `.spec.template.metadata.annotations`.
                      type: string
                    containers:
                      description: The paths to the containers. The default is the
                        containers and init containers under `.spec.template.spec`.
                      items:
                        description: MappingContainer locates containers in a workload,
                          and the fields inside each container.
                        properties:
                          env:
                            description: The path from a container to its environment
                              variables. The default is `.env`.
                            type: string
                          name:
                            description: |-
                              The path from a container to its name. If it is not set, a binding's `workload.containers` does not filter these
                              containers.
                            type: string
                          path:
                            description: The path from the workload to each container,
                              such as `.spec.workers[*].container`.
                            type: string
                          volumeMounts:
                            description: The path from a container to its volume mounts.
                              The default is `.volumeMounts`.
                            type: string
                        required:
                        - path
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    version:
                      description: The API version that this entry applies to. `*`
                        matches every version that has no other entry.
                      type: string
                    volumes:
                      description: The path to the pod's volumes. The default is `.spec.template.spec.volumes`.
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
  - name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          ClusterWorkloadResourceMapping tells the binder where a workload kind keeps its containers, volumes and pod
          annotations. Its name must be the `<plural>.<group>` of that kind.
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
            description: The paths to the containers, volumes and pod annotations.
            properties:
              versions:
                description: The paths for each API version of the workload kind.
                items:
                  description: MappingVersion holds the paths for one API version
                    of the workload kind.
                  properties:
                    annotations:
                      description: The path to the pod's annotations. The default
                        is `.spec.template.metadata.annotations`.
                      type: string
                    containers:
                      description: The paths to the containers. The default is the
                        containers and init containers under `.spec.template.spec`.
                      items:
                        description: MappingContainer locates containers in a workload,
                          and the fields inside each container.
                        properties:
                          env:
                            description: The path from a container to its environment
                              variables. The default is `.env`.
                            type: string
                          name:
                            description: |-
                              The path from a container to its name. If it is not set, a binding's `workload.containers` does not filter these
                              containers.
                            type: string
                          path:
                            description: The path from the workload to each container,
                              such as `.spec.workers[*].container`.
                            type: string
                          volumeMounts:
                            description: The path from a container to its volume mounts.
                              The default is `.volumeMounts`.
                            type: string
                        required:
                        - path
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    version:
                      description: The API version that this entry applies to. `*`
                        matches every version that has no other entry.
                      type: string
                    volumes:
                      description: The path to the pod's volumes. The default is `.spec.template.spec.volumes`.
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
    storage: false
