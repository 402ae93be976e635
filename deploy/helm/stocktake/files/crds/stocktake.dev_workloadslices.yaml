---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: workloadslices.stocktake.dev
spec:
  group: stocktake.dev
  names:
    kind: WorkloadSlice
    listKind: WorkloadSliceList
    plural: workloadslices
    singular: workloadslice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.scanName
      name: Scan
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          WorkloadSlice lists a NamespaceScan's idle workloads, and those that do not fit in an ImageScan.
          Only Stocktake writes it.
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
            description: The workloads, and their images.
            properties:
              checksum:
                description: A checksum of `idle` and `overflow`.
                type: string
              idle:
                description: |-
                  Workloads that may start pods from a template which the scan does not read, such as a CronJob
                  between runs or a Deployment at zero.
                items:
                  description: WorkloadImage is a workload and one of its images.
                  properties:
                    containers:
                      description: The containers that use the image, sorted, up to
                        16. An image volume is `volume/NAME`.
                      items:
                        type: string
                      type: array
                    image:
                      description: |-
                        In `idle`, this is the ref in the pod template, if the template was read. In `overflow`, it is the
                        ImageScan's `key`.
                      type: string
                    kind:
                      description: The workload's kind, such as `Deployment`. It is
                        `Pod` for a pod with no controller.
                      type: string
                    name:
                      description: The workload's name.
                      type: string
                    namespace:
                      description: The workload's namespace.
                      type: string
                    owner:
                      description: Who is responsible for it, from its labels or annotations,
                        its pod template's, or its namespace's.
                      type: string
                    refs:
                      description: The refs by which this workload names the image,
                        sorted, up to 4. Absent if the image has only one ref.
                      items:
                        type: string
                      type: array
                    running:
                      description: Whether one of its pods runs the image. Absent
                        when the scan does not read pods.
                      type: boolean
                  required:
                  - kind
                  - name
                  - namespace
                  type: object
                type: array
              overflow:
                description: Workloads beyond the 500 that an ImageScan lists.
                items:
                  description: WorkloadImage is a workload and one of its images.
                  properties:
                    containers:
                      description: The containers that use the image, sorted, up to
                        16. An image volume is `volume/NAME`.
                      items:
                        type: string
                      type: array
                    image:
                      description: |-
                        In `idle`, this is the ref in the pod template, if the template was read. In `overflow`, it is the
                        ImageScan's `key`.
                      type: string
                    kind:
                      description: The workload's kind, such as `Deployment`. It is
                        `Pod` for a pod with no controller.
                      type: string
                    name:
                      description: The workload's name.
                      type: string
                    namespace:
                      description: The workload's namespace.
                      type: string
                    owner:
                      description: Who is responsible for it, from its labels or annotations,
                        its pod template's, or its namespace's.
                      type: string
                    refs:
                      description: The refs by which this workload names the image,
                        sorted, up to 4. Absent if the image has only one ref.
                      items:
                        type: string
                      type: array
                    running:
                      description: Whether one of its pods runs the image. Absent
                        when the scan does not read pods.
                      type: boolean
                  required:
                  - kind
                  - name
                  - namespace
                  type: object
                type: array
              scanName:
                description: The NamespaceScan in this namespace that owns the slice.
                type: string
            required:
            - checksum
            - scanName
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
