global:
  # The REGISTRY that `make images` pushed to. Every image is <imageRegistry>/stocktake-<name>:<tag>.
  imageRegistry: ""
  # Secrets for pulling those images, as [{name: ...}].
  imagePullSecrets: []

image:
  # The TAG that `make images` pushed. The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# Names this cluster in SBOM locations, so that several clusters can share an output.
clusterName: default
# The platform of an image whose node is not known.
defaultPlatform: linux/amd64
# debug, info, warn or error.
logLevel: info

# The scan <release>-default, which the watcher maintains in the release namespace. It covers every namespace, or
# those in watchNamespaces. Without the catalog it runs only if spec has an output.
defaultScan:
  enabled: true
  # These five narrow it, and mean what they do in a NamespaceScan's target.
  namespaces: []
  namespaceSelector: ""
  labelSelector: ""
  # "*" is the pods, and the template of each workload that has no pod, including the kinds in workloadMappings.
  kinds: ["*"]
  excludeImages: []
  # The other fields of its spec, such as schedule, output or job. Set suspend on the scan itself.
  spec: {}

crds:
  # Install and upgrade the CRDs with the chart. Uninstalling never removes them.
  install: true

# If set, scans may only be in these namespaces or the release namespace, and may only target them. No
# service then gets a ClusterRole, and an image's platform comes from its pod's node selector or from
# defaultPlatform. The binder and the injector still need cluster-wide permissions for their webhooks. The
# store add-on runs without its webhooks.
watchNamespaces: []

# The RoleBinding subjects that may read the heartbeat Leases. `kubectl sbom status` needs the Leases to
# confirm that a scan's status is current. They hold only a time and the UIDs of stale scans.
heartbeatReaders:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}

tenancy:
  # Lets namespace admins and editors create scans, each confined to its namespace and its ScanGrants.
  enabled: false

# Root certificates that Jobs and services trust as well as the public ones. Set at most one.
caBundle:
  pem: ""
  # A ConfigMap in this namespace, each of whose values is PEM.
  configMap: ""

registries:
  # For a registry's host, the mirrors to try before it, in order. For example:
  #   docker.io: [mirror.example/hub, "http://10.0.0.5:5000"]
  mirrors: {}
  # Hosts, with their ports, that are reached without TLS, to pull or to store.
  plainHTTP: []

# The proxy through which to reach registries, outputs, clouds and the vulnerability database. Set the URLs, or a Secret.
proxy:
  http: ""
  https: ""
  # Hosts, domains and ranges that are reached directly, separated by commas.
  noProxy: ""
  # A Secret in this namespace with any of HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
  secret: ""

pullSecrets:
  # The other namespaces whose pull secrets and ServiceAccounts the dispatcher may get. It may not list them.
  # ["*"] is all of them, and [] none. A scan with secretsFrom: ScanNamespace needs its own namespace listed.
  namespaces: ["*"]
  # Pull secrets in this namespace to try for any image, after the pod's own.
  fallback: []

workloadIdentity:
  # The clouds whose registries a Job logs in to with its pod's identity: aws, google, azure.
  clouds: []
  # For the ServiceAccount <release>-job-identity, which only the Jobs that need an identity run as.
  annotations: {}

# Where custom kinds keep their containers. The watcher gets permission to read each kind. For example:
#   - type: PodSpecSlice
#     path: .spec.template.spec.containers
#     resources: [rollouts.argoproj.io/v1alpha1]
workloadMappings: []

# The labels and annotations that name a workload's owner, in order. They are looked for on the workload, then on its
# pod template, and then on its namespace. See docs/reference/imagescan.md#owners.
ownerKeys: [stocktake.dev/owner, owner, team]

jobs:
  # How many Jobs may be active at once, over all scans.
  maxConcurrent: 10
  # How many finished Jobs are kept for each scan, for up to a day.
  history: 20
  # How long a Job may take, with its retries.
  timeout: 30m
  # How long a Job may wait for a container to start.
  startTimeout: 5m
  # The wait before a failed image gets a new Job. It doubles each time, up to retryMax.
  retryAfter: 1m
  retryMax: 6h
  # A Job that runs out of memory is followed by one with twice the limit, up to this.
  maxMemory: 4Gi
  # How much of its node's disk a container may fill with an image.
  scratch: 20Gi
  # What the built-in scanner needs from each layer is cached on the disk of the catalog's node, for Jobs on every node.
  cache:
    # With 0Mi, the catalog caches no layers.
    size: 2Gi
    # A PVC in this namespace that Jobs mount instead, for an installation without the catalog. Unless it is
    # ReadWriteMany, they all run on one node.
    claimName: ""
  pod:
    # Set both to null where the cluster assigns them, as OpenShift does.
    runAsUser: 65532
    fsGroup: 65532
    backoffLimit: 6
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 1Gi}
    nodeSelector: {}
    tolerations: []
    priorityClassName: ""
    podLabels: {}
    podAnnotations: {}

# The four services. Replicas beyond the first are standbys. `--help` lists the flags for extraArgs.
watcher:
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}
scheduler:
  # The scans are split among this many Deployments, up to 16. Each has its own replicas.
  shards: 1
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 32Mi}
    limits: {memory: 128Mi}
dispatcher:
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}
aggregator:
  shards: 1
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}

# Keeps a copy of every SBOM, and searches them for `kubectl sbom find` and the web page. It is also the built-in
# store. Scans with an output of their own do not need it.
catalog:
  enabled: true
  persistence:
    # The PVC <release>-catalog, which uninstalling keeps. Without it, a new pod starts with an empty catalog.
    enabled: true
    size: 10Gi
    # The default is the cluster's default StorageClass.
    storageClass: ""
    # A ReadWriteOnce PVC of your own, to use instead.
    existingClaim: ""
  # How long the history is kept, and an SBOM after the last scan has stopped referring to it.
  retention: 400d
  # The other namespaces whose Secrets the catalog may get, to read outputs itself. ["*"] is all of them. Searching
  # does not need this or `claims`: a Job brings the catalog any SBOM that it cannot read.
  secretNamespaces: []
  # The output PVCs in this namespace that the catalog mounts, to read them itself. It does not start until they exist.
  claims: []
  # A larger SBOM is reported, and not indexed. A Job stores none over 256Mi.
  maxSBOMSize: 256Mi
  expose:
    # Adds a Service, at which callers need a Kubernetes token and see only the scans that it may read.
    enabled: false
    # A kubernetes.io/tls Secret. Without one it is plain HTTP, for an Ingress that adds TLS.
    tlsSecretName: ""
  # For a cloud identity that may read the outputs with useWorkloadIdentity.
  serviceAccountAnnotations: {}
  podLabels: {}
  extraArgs: []
  resources:
    # The node's disk holds the layer cache, so raise ephemeral-storage with jobs.cache.size.
    requests: {cpu: 20m, memory: 64Mi, ephemeral-storage: 3Gi}
    limits: {memory: 1Gi}

# Matches the catalog's SBOMs against Grype's vulnerability database. It runs only with the catalog.
matcher:
  enabled: true
  database:
    # Grype's listing, a mirror of it, or an artifact as oci://REFERENCE. proxy, caBundle and registries apply.
    # With "" nothing is downloaded, and the database comes from `kubectl sbom db import`.
    url: https://grype.anchore.io/databases
    # A Secret in this namespace with the credentials for url, of type kubernetes.io/basic-auth or dockerconfigjson.
    secretName: ""
    # How often to look for a newer database.
    updateEvery: 1h
    # An older database still gives findings, but cannot rule an advisory out.
    maxAge: 5d
  extraArgs: []
  resources:
    # During an update, two databases are on the node's disk.
    requests: {cpu: 20m, memory: 128Mi, ephemeral-storage: 4Gi}
    limits: {memory: 1Gi}

# The store add-on, an operator for Garage.
store:
  enabled: false
  # For the pods of each GarageCluster.
  garage:
    # global.imageRegistry does not apply to this one.
    image: dxflrs/garage:v2.2.0
    # As [{name: ...}]. They have to be in each cluster's namespace.
    imagePullSecrets: []
    # Set both to null where the cluster assigns them.
    runAsUser: 65532
    fsGroup: 65532
  # The COSI driver garage.rajsingh.info. It needs COSI's CRDs and controller, and cannot run with watchNamespaces.
  cosi:
    enabled: false
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 256Mi}

# The binder add-on, which implements service bindings. Turning it on or off restarts the chart's NATS.
binder:
  enabled: false
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 512Mi}

# The injector add-on, which gives pods and scans credentials from Vault.
injector:
  enabled: false
  vault:
    # Required, such as https://vault.example:8200. A private CA goes in caBundle.
    address: ""
    # A namespace of Vault Enterprise.
    namespace: ""
    # This cluster's Kubernetes auth method, the injector's role there, and that role's audience if it has one.
    # The node plugin's role has the same name, followed by "-nri".
    authPath: kubernetes
    role: stocktake-injector
    audience: ""
    # The token role of each credential's token. Without one the injector needs sudo on auth/token/create-orphan.
    tokenRole: stocktake-injector
    # The KV version 2 engine in which leases are recorded.
    recordMount: vault-injector
    # The secrets engine of a pod that names none.
    defaultEngine: databases
  nri:
    # False is legacy mode, which writes credentials into each pod's spec, and so into etcd.
    enabled: true
    # Keeps the node plugin running in legacy mode, for pods that were admitted in NRI mode.
    keepPlugin: false
    # The node plugin's namespace. The default is the release namespace followed by "-nri". It needs its own copies of
    # global.imagePullSecrets and caBundle.configMap.
    namespace: ""
    createNamespace: true
    policy:
      # Stops other pods from mounting a host path that gives access to credentials, such as the container runtime's
      # socket, /var/lib/kubelet or /.
      enabled: true
      exemptNamespaces: [kube-system]
      # Further paths to guard, such as a runtime's or the kubelet's directory in an unusual place.
      extraPaths: []
    priorityClassName: system-node-critical
    nodeSelector: {}
    tolerations: [{operator: Exists}]
    # Set this if SELinux stops containers from using the NRI socket.
    seLinuxOptions: {}
    extraArgs: []
    resources:
      requests: {cpu: 10m, memory: 32Mi}
      limits: {memory: 128Mi}
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 256Mi}

# The composer add-on, which offers Helm charts as kinds. It can grant any permission, and so cannot run
# with watchNamespaces.
composer:
  enabled: false
  # URL_AUTHN and URL_SNOWPLOW, for apiRef, KRATEO_NAMESPACE, and the COMPOSITION_CONTROLLER_* defaults.
  env: {}
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 20m, memory: 128Mi}
    # A jq expression may take 256Mi of this before it is cut off.
    limits: {memory: 1Gi}

# For the pods of the services, the add-ons and NATS.
nodeSelector: {}
tolerations: []
priorityClassName: ""
podLabels: {}
podAnnotations: {}

nats:
  # Run NATS in this release. For your own NATS, 2.11 or later with JetStream, set false and give url.
  enabled: true
  url: ""
  # For your own NATS: the Secret with each service's credentials file, under the key nats.creds.
  # `default` is used for any service that is not listed.
  credentials: {}
  # The number of NATS servers or, with your own NATS, of replicas of each stream: 1, 3 or 5.
  replicas: 1
  # The size limit of each stream, when it is created. NATS reserves this much of the account's storage.
  maxBytes: {state: 256Mi, events: 512Mi}
  # More names and addresses for the certificate, for subscribers outside the cluster.
  hosts: []
  # Starts every subject and stream name, so that installations can share a NATS.
  prefix: stocktake
  # Set to null where the cluster assigns it.
  fsGroup: 65532
  persistence:
    # Without it the public events and their consumers are lost with the pod. The services rebuild their own state.
    enabled: true
    size: 2Gi
    storageClass: ""
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}

networkPolicy:
  # Only the metrics and NATS can then be reached, and the catalog's upload port by the Jobs, the dispatcher and
  # the matcher.
  enabled: true
  # Who else may connect to NATS, as a policy's `from`. The default is every pod but the scan Jobs.
  subscribers:
    - namespaceSelector: {}
      podSelector:
        matchExpressions: [{key: stocktake.dev/scan-uid, operator: DoesNotExist}]
  # Who may scrape the metrics. Empty is anyone.
  scrapers: []
  # If set, the only places that scan Jobs may connect to, as a policy's `egress`. Include DNS. The catalog is added.
  jobEgress: []

monitoring:
  # These two need the Prometheus operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  # Labels for those three objects, such as the label that your Prometheus selects by.
  labels: {}

tracing:
  # An OTLP/HTTP collector, such as http://collector.monitoring:4318.
  endpoint: ""
  # The share of images that are traced.
  ratio: 1
