---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: imagescans.stocktake.dev
spec:
  group: stocktake.dev
  names:
    categories:
    - stocktake
    kind: ImageScan
    listKind: ImageScanList
    plural: imagescans
    shortNames:
    - imgscan
    singular: imagescan
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.refs[0]
      name: Image
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .status.sbom.packageCount
      name: Packages
      type: integer
    - jsonPath: .spec.workloadCount
      name: Workloads
      type: integer
    - jsonPath: .status.sbom.completedAt
      name: Scanned
      type: date
    - jsonPath: .spec.platform
      name: Platform
      priority: 1
      type: string
    - jsonPath: .status.sbom.location
      name: Location
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          ImageScan holds the result for one image, identified by its digest and platform, in one NamespaceScan.
          Stocktake writes both its spec and its status, so it has no status subresource.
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
            description: The image, and what uses it.
            properties:
              digest:
                description: The digest that pods report, or that the ref pins. Absent
                  when scanned by tag.
                type: string
              expiresAt:
                description: |-
                  When this ImageScan is deleted, which is 72 hours after the image left the scope. Absent while an idle
                  workload names the image.
                format: date-time
                type: string
              inScopeSince:
                description: When it last entered the scope.
                format: date-time
                type: string
              key:
                description: A hash of the digest (or, without one, the normalised
                  ref) and the platform.
                type: string
              namespaces:
                description: The namespaces of all those workloads, sorted, up to
                  5,000. They stay when it leaves the scope.
                items:
                  type: string
                type: array
              outOfScopeSince:
                description: When it left the scope.
                format: date-time
                type: string
              platform:
                description: The platform of the nodes that run it.
                type: string
              pull:
                description: What a Job needs to pull the image. It is kept so that
                  the image can be scanned after its pods have gone.
                properties:
                  configDigest:
                    description: True if `digest` is the digest of the image's config.
                      Some container runtimes report only that.
                    type: boolean
                  secrets:
                    description: The pods' pull secrets, as `namespace/name`, up to
                      32.
                    items:
                      type: string
                    type: array
                  serviceAccounts:
                    description: The pods' ServiceAccounts, whose pull secrets are
                      tried too, up to 32.
                    items:
                      type: string
                    type: array
                  sideLoaded:
                    description: True if the image appears to have been loaded directly
                      onto its nodes, so that it may be in no registry.
                    type: boolean
                type: object
              pulledIn:
                description: The namespaces in which a pod has reported this digest,
                  up to 1,000. They stay when the pods have gone.
                items:
                  type: string
                type: array
              refs:
                description: The image's references, exactly as pod specs write them.
                  They are sorted, and limited to 200.
                items:
                  type: string
                type: array
              resolvedFrom:
                description: '`Digest`, or `Tag` when no digest is known and the tag
                  is looked up.'
                type: string
              revision:
                description: Orders the updates of this spec, like the scan's `status.revision`.
                  For internal use.
                format: int64
                type: integer
              scanGeneration:
                description: The scan's generation when the image was last in scope
                  without an SBOM. For internal use.
                format: int64
                type: integer
              scanName:
                description: The NamespaceScan in this namespace that owns this ImageScan.
                type: string
              workloadCount:
                description: How many workloads use it now.
                format: int32
                type: integer
              workloads:
                description: The top-level workloads that use it, sorted, up to 500.
                  The scan's WorkloadSlices list the rest.
                items:
                  description: Workload names an object that runs an image.
                  properties:
                    containers:
                      description: The containers that use the image, sorted, up to
                        16. An image volume is `volume/NAME`.
                      items:
                        type: string
                      type: array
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
            required:
            - inScopeSince
            - key
            - platform
            - refs
            - resolvedFrom
            - scanName
            - workloadCount
            type: object
          status:
            description: The result of scanning it.
            properties:
              attempts:
                description: How many Jobs have finished for this image in that run,
                  not counting `deferrals`.
                format: int32
                type: integer
              copyRequested:
                description: True until a Job has copied the SBOM from the output
                  to the catalog, which asked for it.
                type: boolean
              deferrals:
                description: |-
                  How many Jobs of that run were stopped by a registry's rate limit, or because the catalog was unavailable. They
                  do not increase the backoff.
                format: int32
                type: integer
              failures:
                description: How many attempts have failed since the last success.
                  It sets the backoff.
                format: int32
                type: integer
              memoryLimit:
                description: The raised memory limit, in bytes, that this image's
                  Jobs get because an earlier one ran out of memory.
                format: int64
                type: integer
              message:
                description: A human-readable explanation of the failure.
                type: string
              nextRetryAt:
                description: When a failed image is tried again.
                format: date-time
                type: string
              pausedRegistry:
                description: The registry whose rate limit caused the wait. No Job
                  pulls from it until `nextRetryAt`.
                type: string
              phase:
                description: '`Pending` until its first Job starts, `Scanning` while
                  a Job runs, then `Scanned` or `Failed`.'
                type: string
              reason:
                description: Why the latest attempt failed, in one word. It stays
                  while a retry runs.
                type: string
              run:
                description: The run of the latest finished Job.
                format: int64
                type: integer
              sbom:
                description: The last good SBOM. A failed rescan keeps it.
                properties:
                  checkedRun:
                    description: The latest run that confirmed it without scanning
                      the image again.
                    format: int64
                    type: integer
                  checksum:
                    description: The SHA-256 of its bytes, as `sha256:<hex>`.
                    type: string
                  completedAt:
                    description: When it was stored.
                    format: date-time
                    type: string
                  configHash:
                    description: That run's `configHash`.
                    type: string
                  contentHash:
                    description: A hash of its content without timestamps and serial
                      numbers, by which a rescan finds that nothing has changed.
                    type: string
                  format:
                    description: Its format, as `scanFormat` names it.
                    type: string
                  location:
                    description: 'Where it is: a `catalog://`, `pvc://`, `s3://` or
                      `oci://` location. No rescan overwrites it.'
                    type: string
                  manifestDigest:
                    description: The digest of the manifest that was scanned.
                    type: string
                  packageCount:
                    description: How many packages it lists.
                    format: int32
                    type: integer
                  platform:
                    description: That manifest's platform.
                    type: string
                  public:
                    description: True if the registry served that manifest without
                      credentials.
                    type: boolean
                  pulledWith:
                    description: The namespaces with whose pull secrets a Job has
                      pulled that manifest, up to 100.
                    items:
                      type: string
                    type: array
                  refCollisions:
                    description: The `<image-hash>` names that were not written, because
                      they hold the SBOM of another ref.
                    items:
                      type: string
                    type: array
                  refs:
                    description: The refs for which a copy was also stored under `<image-hash>`,
                      a name that is derived from the ref.
                    items:
                      type: string
                    type: array
                  resolvedDigest:
                    description: The digest that the reference resolved to. For a
                      multi-platform image, it is the digest of the index.
                    type: string
                  run:
                    description: The run that made it.
                    format: int64
                    type: integer
                  scanner:
                    description: The built-in scanner that made it. Absent with `mikebomImage`.
                    type: string
                required:
                - checksum
                - completedAt
                - configHash
                - format
                - location
                - manifestDigest
                - packageCount
                - platform
                - resolvedDigest
                - run
                type: object
              tagMovedTo:
                description: The digest that the tag now points to, if a lookup found
                  that it has moved and no Job has scanned it yet.
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.scanName
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources: {}
