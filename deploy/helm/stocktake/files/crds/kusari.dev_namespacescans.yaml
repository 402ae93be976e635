---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    controller-gen.kubebuilder.io/version: v0.23.0
    helm.sh/resource-policy: keep
    kustomize.toolkit.fluxcd.io/prune: disabled
  name: namespacescans.kusari.dev
spec:
  group: kusari.dev
  names:
    categories:
    - stocktake
    kind: NamespaceScan
    listKind: NamespaceScanList
    plural: namespacescans
    shortNames:
    - nsscan
    singular: namespacescan
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.images.total
      name: Images
      type: integer
    - jsonPath: .status.images.scanned
      name: Scanned
      type: integer
    - jsonPath: .status.images.failed
      name: Failed
      type: integer
    - jsonPath: .status.lastScanCompletedAt
      name: Last scan
      type: date
    - jsonPath: .status.nextScheduledScanAt
      name: Next scan
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NamespaceScan keeps an SBOM for every image that runs in its
          target namespaces.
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
            description: What to scan, when, and where the SBOMs go.
            properties:
              job:
                description: Settings for this scan's Jobs, which override the chart's
                  `jobs` values.
                properties:
                  backoffLimit:
                    description: How often a Job retries after a transient failure.
                    format: int64
                    type: integer
                  maxConcurrent:
                    description: How many of this scan's Jobs may be active at once,
                      within the chart's `jobs.maxConcurrent`.
                    format: int64
                    type: integer
                  maxMemory:
                    description: The highest memory limit that a retry gets after
                      an out-of-memory kill.
                    x-kubernetes-int-or-string: true
                  nodeSelector:
                    additionalProperties:
                      type: string
                    description: The labels of the nodes that the pods may run on.
                    type: object
                  podAnnotations:
                    additionalProperties:
                      type: string
                    description: More annotations for the pods.
                    type: object
                  podLabels:
                    additionalProperties:
                      type: string
                    description: More labels for the pods.
                    type: object
                  priorityClassName:
                    description: The pods' PriorityClass.
                    type: string
                  resources:
                    description: Each container's requests and limits.
                    properties:
                      limits:
                        additionalProperties:
                          description: |-
                            Quantity is an amount as it was written, such as 512Mi or 2. It is not a resource.Quantity, because one
                            object with a malformed amount would then make every list request fail to decode.
                          x-kubernetes-int-or-string: true
                        description: The most that each container may use.
                        type: object
                      requests:
                        additionalProperties:
                          description: |-
                            Quantity is an amount as it was written, such as 512Mi or 2. It is not a resource.Quantity, because one
                            object with a malformed amount would then make every list request fail to decode.
                          x-kubernetes-int-or-string: true
                        description: The resources that each container requests.
                        type: object
                    type: object
                  scannerArgs:
                    description: More arguments for the scanner, after Stocktake's.
                      A change starts a new run.
                    items:
                      type: string
                    type: array
                  serviceAccountName:
                    description: A ServiceAccount in the release namespace, which
                      gives this scan's Jobs their own cloud identity.
                    type: string
                  timeout:
                    description: How long a Job may take, with its retries, such as
                      `1h`.
                    type: string
                  tolerations:
                    description: The taints that the pods tolerate.
                    items:
                      description: Toleration is a pod's toleration.
                      properties:
                        effect:
                          description: '`NoSchedule`, `PreferNoSchedule` or `NoExecute`.
                            Empty, it matches them all.'
                          type: string
                        key:
                          description: The taint's key. Empty, with `Exists`, it matches
                            every taint.
                          type: string
                        operator:
                          description: '`Equal`, the default, or `Exists`.'
                          type: string
                        tolerationSeconds:
                          description: How long a `NoExecute` taint is tolerated.
                          format: int64
                          type: integer
                        value:
                          description: The taint's value.
                          type: string
                      type: object
                    type: array
                type: object
              mikebomImage:
                description: |-
                  The image of an external scanner, which must take the command line of the SBOM generator mikebom.
                  If it is not set, the built-in scanner runs.
                type: string
              output:
                description: Where the SBOMs are stored. The default is the catalog's
                  built-in store.
                properties:
                  consumerSecretName:
                    description: |-
                      A Secret in the scan's namespace with read-only credentials for the output. A service binding gives it
                      to consumers. With `vault`, the catalog reads the SBOMs with it too.
                    type: string
                  oci:
                    description: Artifacts in an OCI registry.
                    properties:
                      credentialsSecretName:
                        description: A `kubernetes.io/dockerconfigjson` Secret.
                        type: string
                      registry:
                        description: The registry's host, with its port if it has
                          one.
                        type: string
                      repository:
                        description: The repository within the registry.
                        type: string
                      useWorkloadIdentity:
                        description: |-
                          Uses the cloud identity of the Job's ServiceAccount, in place of `credentialsSecretName`. The
                          registry must be one of ECR, GCR, Artifact Registry or ACR.
                        type: boolean
                    required:
                    - registry
                    - repository
                    type: object
                  pvc:
                    description: Files on a PersistentVolumeClaim.
                    properties:
                      claimName:
                        description: An existing PersistentVolumeClaim in the release
                          namespace.
                        type: string
                      pathPrefix:
                        description: A directory below the volume's root.
                        type: string
                    required:
                    - claimName
                    type: object
                  s3:
                    description: Objects in an S3 bucket.
                    properties:
                      bucket:
                        description: An existing bucket.
                        type: string
                      credentialsSecretName:
                        description: |-
                          A Secret with `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`, or `access-key-id` and
                          `secret-access-key`.
                        type: string
                      endpoint:
                        description: The URL of an S3-compatible store. The default
                          is Amazon S3.
                        type: string
                      forcePathStyle:
                        description: |-
                          Whether the bucket is named in the URL's path instead of its host. The default is true with
                          an `endpoint`, and false without.
                        type: boolean
                      kmsKeyId:
                        description: The KMS key that encrypts each object, by ID,
                          alias or ARN.
                        type: string
                      pathPrefix:
                        description: A prefix for the objects' keys.
                        type: string
                      region:
                        description: The bucket's region.
                        type: string
                      useWorkloadIdentity:
                        description: Uses the AWS role of the Job's ServiceAccount,
                          in place of `credentialsSecretName`.
                        type: boolean
                    required:
                    - bucket
                    - region
                    type: object
                  secretsFrom:
                    description: |-
                      The namespace of `credentialsSecretName`. `Installation`, the default, is the release namespace.
                      `ScanNamespace` is the scan's own.
                    enum:
                    - Installation
                    - ScanNamespace
                    type: string
                  type:
                    description: The kind of output. Except for `catalog`, the field
                      of the same name must be set. The others are ignored.
                    enum:
                    - pvc
                    - s3
                    - oci
                    - catalog
                    type: string
                  vault:
                    description: Credentials from Vault, in place of `credentialsSecretName`.
                      It needs the injector add-on.
                    properties:
                      path:
                        description: |-
                          The path that is read, as Vault's API writes it, such as `aws/creds/sboms`, or `secret/data/sboms` in a
                          KV version 2 engine.
                        type: string
                      role:
                        description: A role of Vault's Kubernetes auth method that
                          binds the Jobs' ServiceAccount, and has a policy of the
                          same name.
                        type: string
                    required:
                    - path
                    - role
                    type: object
                required:
                - type
                type: object
              rescanPolicy:
                description: |-
                  `Always`, the default with a schedule, scans everything in each run. `IfChanged`, the default without one,
                  skips a digest that has an SBOM from the same scanner, format and output, except in a requested run.
                enum:
                - Always
                - IfChanged
                type: string
              scanFormat:
                description: The format of the SBOMs. The default is `cyclonedx-json`.
                enum:
                - cyclonedx-json
                - spdx-2.3-json
                - spdx-3-json
                type: string
              schedule:
                description: |-
                  When everything in scope is scanned again. Set one of `cron` and `interval`. Without a schedule, tags and
                  stored SBOMs are checked daily, and only what has changed is scanned again.
                properties:
                  cron:
                    description: A five-field cron expression, or a name such as `@daily`.
                    type: string
                  interval:
                    description: The time from one completed scan to the next, such
                      as `6h` or `1d`. At least one minute.
                    type: string
                  timeZone:
                    description: The time zone of `cron`, such as `Europe/Berlin`.
                      The default is UTC.
                    type: string
                type: object
              suspend:
                description: If true, no new run and no new Job starts. Running Jobs
                  continue.
                type: boolean
              target:
                description: |-
                  Which images are in scope. Set at least one of `namespaces`, `namespaceSelector`,
                  `allNamespaces` and `labelSelector`.
                properties:
                  allNamespaces:
                    description: If true, every namespace is scanned.
                    type: boolean
                  excludeImages:
                    description: Patterns of images to leave out, such as `registry.k8s.io/*`.
                      A `*` matches slashes too.
                    items:
                      type: string
                    type: array
                  kinds:
                    description: |-
                      The kinds to read images from. `Pod`, the default, reads what runs. `Deployment`, `StatefulSet`,
                      `DaemonSet`, `ReplicaSet`, `Job`, `CronJob` and the chart's `workloadMappings` read a pod template.
                    items:
                      type: string
                    type: array
                  labelSelector:
                    description: A label selector for pods and workloads. If no namespaces
                      are chosen, it applies to every namespace.
                    type: string
                  namespaceSelector:
                    description: A label selector for more namespaces, as `kubectl
                      -l` takes it.
                    type: string
                  namespaces:
                    description: The namespaces to scan. One that does not exist counts
                      as empty, and gets a warning in status.
                    items:
                      type: string
                    type: array
                type: object
            required:
            - target
            type: object
          status:
            description: The progress and results of scanning.
            properties:
              conditions:
                description: One condition, `Ready`.
                items:
                  description: |-
                    Condition has the shape of metav1.Condition. It requires fewer fields, because status that
                    other implementations of this API stored may lack them.
                  properties:
                    lastTransitionTime:
                      description: When `status` last changed.
                      format: date-time
                      type: string
                    message:
                      description: A human-readable explanation.
                      type: string
                    observedGeneration:
                      description: The generation of the spec that this condition
                        describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause of the status, as one CamelCase word.
                      type: string
                    status:
                      description: '`True` once every image in scope has an SBOM from
                        the current run.'
                      type: string
                    type:
                      description: Always `Ready`.
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
              heartbeatLease:
                description: A Lease, as `namespace/name`, that is renewed while this
                  status is kept up to date.
                type: string
              images:
                description: The images in scope, counted by their result in the current
                  run.
                properties:
                  failed:
                    description: Images whose latest attempt failed.
                    format: int32
                    type: integer
                  pending:
                    description: Images with no result yet.
                    format: int32
                    type: integer
                  scanned:
                    description: Images with an SBOM from the current run.
                    format: int32
                    type: integer
                  total:
                    description: Images in scope.
                    format: int32
                    type: integer
                required:
                - failed
                - pending
                - scanned
                - total
                type: object
              lastReconciledAt:
                description: |-
                  When this status was last confirmed against the cluster. It advances with every change, and at least
                  every five minutes.
                format: date-time
                type: string
              lastScanCompletedAt:
                description: When the latest successful run first reached `ScanCompleted`.
                format: date-time
                type: string
              nextScheduledScanAt:
                description: When the schedule starts the next run, jitter included.
                  Absent while a run is under way.
                format: date-time
                type: string
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              revision:
                description: Orders the updates of this status, so that an older one
                  never overwrites a newer one. For internal use.
                format: int64
                type: integer
              run:
                description: The current run, or the last one.
                properties:
                  cause:
                    description: '`Created`, `Schedule`, `Requested` or `ConfigChanged`.'
                    type: string
                  configHash:
                    description: A hash of the scanner, format and output. A new value
                      starts a new run.
                    type: string
                  finishedAt:
                    description: When every image that was in scope at the start,
                      and still is, had a result.
                    format: date-time
                    type: string
                  number:
                    description: The run's number. A scan's first run is 1.
                    format: int64
                    type: integer
                  requestedAt:
                    description: The value of the `stocktake.dev/scan-requested-at`
                      annotation when the run started.
                    type: string
                  scanner:
                    description: Identifies the build of the built-in scanner when
                      the run started. Absent with `mikebomImage`.
                    type: string
                  startedAt:
                    description: When the run started.
                    format: date-time
                    type: string
                  succeeded:
                    description: Whether the run has reached `ScanCompleted`.
                    type: boolean
                required:
                - number
                type: object
              scannedImages:
                description: |-
                  The images in scope that have an SBOM: one entry per ref, digest and platform, sorted, up to
                  1,000. The ImageScans hold all of them.
                items:
                  description: ScannedImage says where the SBOM of one image ref is.
                  properties:
                    completedAt:
                      description: When the SBOM was stored.
                      format: date-time
                      type: string
                    imageRef:
                      description: The image reference, exactly as the pod spec writes
                        it.
                      type: string
                    platform:
                      description: The platform that the SBOM describes, such as `linux/amd64`.
                      type: string
                    resolvedFrom:
                      description: '`Tag` when no pod reported a digest, so the tag
                        was looked up.'
                      type: string
                    resolvedSha:
                      description: The digest that the pod reports or, failing that,
                        the one that the tag pointed to.
                      type: string
                    sbomLocation:
                      description: The SBOM's location. It is named after the digest,
                        so no other image can overwrite it.
                      type: string
                  required:
                  - imageRef
                  type: object
                type: array
              unlistedImages:
                description: How many images in scope have no ImageScan yet, for example
                  because a pod has yet to report its digest.
                format: int32
                type: integer
              warnings:
                description: Problems that need attention, even if the scan is `Ready`.
                items:
                  description: Warning is a problem that does not decide the Ready
                    condition.
                  properties:
                    message:
                      description: A human-readable explanation.
                      type: string
                    reason:
                      description: '`NamespaceNotFound`, `KindNotReadable`, `JobsBlocked`
                        or `RefHashCollision`.'
                      type: string
                  required:
                  - message
                  - reason
                  type: object
                type: array
              workloadSlices:
                description: How many WorkloadSlices the scan has.
                format: int32
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
