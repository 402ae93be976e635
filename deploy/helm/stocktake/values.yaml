global:
  # The REGISTRY that `make images` pushed to. Every image is <imageRegistry>/stocktake-<name>:<tag>.
  imageRegistry: ""
  # Secrets for pulling those images, as [{name: ...}].
  imagePullSecrets: []

image:
  # The TAG that `make images` pushed. The default is the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent

# Names this cluster in SBOM locations, so that several clusters can share a store.
clusterName: default
# The platform of an image whose node is not known.
defaultPlatform: linux/amd64
# debug, info, warn or error.
logLevel: info

crds:
  # Install and upgrade the CRDs with the chart. Uninstalling never removes them.
  install: true

# The only namespaces, beside this one, that scans may be in or search. With any, no service gets a
# cluster-wide right, and each image's platform is its node selector's or defaultPlatform. The binder and the
# injector still need such rights for their webhooks, and the store does without its own.
watchNamespaces: []

# Who may read the Leases that show a scan's status to be current, as a RoleBinding's subjects.
# `kubectl sbom status` is not certain without them. They hold a time and the UIDs of stale scans.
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
  # For a registry's host, the places to try before it, in order. For example:
  #   docker.io: [mirror.example/hub, "http://10.0.0.5:5000"]
  mirrors: {}
  # Hosts, with their ports, that are reached without TLS, to pull or to store.
  plainHTTP: []

# The proxy of the Jobs, for registries, stores and clouds. Set the URLs, or a Secret.
proxy:
  http: ""
  https: ""
  # Hosts, domains and ranges that are reached directly, separated by commas.
  noProxy: ""
  # A Secret in this namespace with any of HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
  secret: ""

pullSecrets:
  # The other namespaces whose pull secrets and ServiceAccounts the dispatcher may read, one by one.
  # ["*"] is all of them, and [] none. A scan with secretsFrom: ScanNamespace needs its own listed.
  namespaces: ["*"]
  # Pull secrets in this namespace to try for any image, after the pod's own.
  fallback: []

workloadIdentity:
  # The clouds whose registries a Job logs in to with its pod's identity: aws, google, azure.
  clouds: []
  # For the ServiceAccount <release>-job-identity, which only the Jobs that need an identity run as.
  annotations: {}

# Where custom kinds keep their containers. The watcher gets the right to read each. For example:
#   - type: PodSpecSlice
#     path: .spec.template.spec.containers
#     resources: [rollouts.argoproj.io/v1alpha1]
workloadMappings: []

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
  cache:
    # A claim in this namespace, in which the built-in scanner keeps what it reads of each layer.
    # Unless it is ReadWriteMany, all Jobs that use it run on one node.
    claimName: ""
    size: 2Gi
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

# Indexes the SBOMs for `kubectl sbom find` and the web page. Scanning does not need it.
catalog:
  enabled: true
  # The claims in this namespace that scans store on. It can read only those that are listed, and
  # does not start until they exist.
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
    requests: {cpu: 20m, memory: 64Mi}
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
  replicas: 1
  extraArgs: []
  resources:
    requests: {cpu: 10m, memory: 48Mi}
    limits: {memory: 256Mi}

# The binder add-on, which carries out service bindings. Turning it on or off restarts the chart's NATS.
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
    # Runs the plugin in legacy mode too, for the pods that were admitted before.
    keepPlugin: false
    # The plugin's own. The default is this one's name and "-nri". It needs its own copies of
    # global.imagePullSecrets and caBundle.configMap.
    namespace: ""
    createNamespace: true
    policy:
      # Refuses other pods a host path that holds NRI's socket, its plugins or the cache, such as / or /run.
      enabled: true
      exemptNamespaces: [kube-system]
    priorityClassName: system-node-critical
    nodeSelector: {}
    tolerations: [{operator: Exists}]
    # Where SELinux keeps containers from the socket.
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

# The composer add-on, which offers Helm charts as kinds. It can grant any right, and so cannot run with watchNamespaces.
composer:
  enabled: false
  # URL_AUTHN and URL_SNOWPLOW, for apiRef, and the COMPOSITION_CONTROLLER_* defaults.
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
  # `default` serves those that are not listed.
  credentials: {}
  # Servers, or with your own NATS the replicas of each stream: 1, 3 or 5.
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
    # Without it NATS keeps its streams in an emptyDir, and the services rebuild their state from Kubernetes.
    enabled: false
    size: 2Gi
    storageClass: ""
  resources:
    requests: {cpu: 20m, memory: 64Mi}
    limits: {memory: 512Mi}

networkPolicy:
  # Only the metrics and NATS can then be reached.
  enabled: true
  # Who else may connect to NATS, as a policy's `from`. The default is every pod but the scan Jobs.
  subscribers:
    - namespaceSelector: {}
      podSelector:
        matchExpressions: [{key: stocktake.dev/scan-uid, operator: DoesNotExist}]
  # Who may scrape the metrics. Empty is anyone.
  scrapers: []
  # If set, the only places that scan Jobs may connect to, as a policy's `egress`. Include DNS.
  jobEgress: []

monitoring:
  # These two need the Prometheus operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap that Grafana's sidecar loads.
  dashboard: false
  # For all three, such as the label that your Prometheus selects by.
  labels: {}

tracing:
  # An OTLP/HTTP collector, such as http://collector.monitoring:4318.
  endpoint: ""
  # The share of images that are traced.
  ratio: 1
