{{/*
What each component may do in the watched namespaces, which are all by default (watched), with what is in
none (cluster), and in this namespace (local). Takes $.
*/}}
{{- define "stocktake.rules" -}}
watcher:
  cluster:
    # Nodes give each image's platform.
    - {apiGroups: [""], resources: [nodes, namespaces], verbs: [list, watch]}
  watched:
    - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [list, watch]}
    # An image that has left the scope is remembered until it has an ImageScan.
    - {apiGroups: [stocktake.dev], resources: [imagescans], verbs: [get]}
    {{- if .Values.tenancy.enabled }}
    - {apiGroups: [stocktake.dev], resources: [scangrants], verbs: [list, watch]}
    - {apiGroups: [stocktake.dev], resources: [scangrants/status], verbs: [update]}
    {{- end }}
    {{- if .Values.watchNamespaces }}
    # A namespace can name its workloads' owner. In a Role, this reaches only the Role's own namespace.
    - {apiGroups: [""], resources: [namespaces], verbs: [get, watch]}
    {{- end }}
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
    - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list, watch]}
    - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch]}
    {{- range .Values.workloadMappings }}
    {{- range .resources }}
    {{- $name := splitList "/" . | first | trimSuffix ".core" | splitList "." }}
    - {apiGroups: [{{ rest $name | join "." | quote }}], resources: [{{ first $name | quote }}], verbs: [list, watch]}
    {{- end }}
    {{- end }}
  local:
    # The default scan, and its owner.
    - {apiGroups: [kusari.dev], resources: [namespacescans], resourceNames: [{{ include "stocktake.name" (list . "default") }}], verbs: [get, create, patch, delete]}
    - {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{ include "stocktake.name" (list . "watcher") }}], verbs: [get]}
    {{- with include "stocktake.catalogPVC" . | fromYaml }}
    - {apiGroups: [""], resources: [persistentvolumeclaims], resourceNames: [{{ .metadata.name }}], verbs: [get, list, watch, create, patch]}
    {{- end }}
    - {apiGroups: [""], resources: [configmaps], verbs: [create]}
    - {apiGroups: [""], resources: [configmaps], resourceNames: [stocktake-departed-images], verbs: [get, update, delete]}
    {{- if .Values.catalog.enabled }}
    - {apiGroups: [""], resources: [configmaps], resourceNames: {{ include "stocktake.journalSegments" . }}, verbs: [get, update]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [stocktake-history], verbs: [get, patch]}
    {{- end }}
scheduler: {}
dispatcher:
  watched:
    - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [get]}
    - {apiGroups: [stocktake.dev], resources: [imagescans], verbs: [get, list, watch]}
    {{- if has "*" .Values.pullSecrets.namespaces }}
    - {{ include "stocktake.pullRule" . }}
    {{- end }}
  local:
    # The Secrets that it creates for Jobs, and the others in the release namespace.
    - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete]}
    - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
    - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, patch, delete]}
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
    - {apiGroups: [""], resources: [events], verbs: [list]}
    - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
aggregator:
  watched:
    - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [list, watch]}
    - {apiGroups: [kusari.dev], resources: [namespacescans/status], verbs: [update]}
    - {apiGroups: [stocktake.dev], resources: [imagescans, workloadslices], verbs: [list, watch, create, update, delete]}
    - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  local:
    - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: {{ include "stocktake.heartbeatLeases" . }}, verbs: [patch]}
{{- if .Values.catalog.enabled }}
catalog:
  cluster:
    - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  watched:
    - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [list, watch]}
    # The patch reports an SBOM that is no longer in its output.
    - {apiGroups: [stocktake.dev], resources: [imagescans], verbs: [list, watch, patch]}
    - {apiGroups: [stocktake.dev], resources: [workloadslices, vulnerabilityexceptions], verbs: [list, watch]}
    {{- if has "*" .Values.catalog.secretNamespaces }}
    - {{ include "stocktake.outputRule" . }}
    {{- end }}
  local:
    - {{ include "stocktake.outputRule" . }}
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list, watch]}
    # The watcher's journal of what ran.
    - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [stocktake-history], verbs: [patch]}
    - {apiGroups: [""], resources: [configmaps], verbs: [list]}
    - {apiGroups: [""], resources: [configmaps], resourceNames: {{ include "stocktake.journalSegments" . }}, verbs: [delete]}
{{- end }}
{{- if include "stocktake.matcher" . }}
matcher:
  local:
    # The dispatcher writes its credentials for the catalog there.
    - {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "stocktake.name" (list . "matcher") }}], verbs: [get]}
{{- end }}
{{- if .Values.store.enabled }}
store:
  cluster:
    - {apiGroups: [""], resources: [namespaces, nodes], verbs: [list, watch]}
  {{- if (.Values.store.cosi).enabled }}
    - {apiGroups: [objectstorage.k8s.io], resources: [buckets, bucketaccesses], verbs: [list, watch, patch]}
    - {apiGroups: [objectstorage.k8s.io], resources: [buckets/status, bucketaccesses/status], verbs: [patch]}
  local:
    - {apiGroups: [garage.rajsingh.info], resources: [garagebuckets, garagekeys], verbs: [create, delete]}
  {{- end }}
  watched:
    {{- range list "clusters" "nodes" "buckets" "keys" "admintokens" "referencegrants" }}
    - {apiGroups: [garage.rajsingh.info], resources: [garage{{ . }}], verbs: [list, watch{{ if ne . "referencegrants" }}, patch{{ end }}]}
    - {apiGroups: [garage.rajsingh.info], resources: [garage{{ . }}/status], verbs: [update]}
    {{- end }}
    - {apiGroups: [garage.rajsingh.info], resources: [garagenodes], verbs: [get, create, update, delete]}
    # The store cannot delete pods or PVCs. It patches pods to remove a scheduling gate and to label those that serve.
    - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
    - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, create, update]}
    - {apiGroups: [""], resources: [secrets, configmaps, services], verbs: [get, list, watch, create, update, delete]}
    - {apiGroups: [apps], resources: [statefulsets, daemonsets], verbs: [get, list, watch, create, update, delete]}
    - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, update, delete]}
    # A GarageNode may run as a ServiceAccount only if a label on that ServiceAccount allows it.
    - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
    - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- end }}
{{- if .Values.binder.enabled }}
binder:
  {{- if .Values.tenancy.enabled }}
  cluster:
    - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  {{- end }}
  watched:
    {{- if .Values.tenancy.enabled }}
    # A ScanGrant decides where a tenant's SBOMs are.
    - {apiGroups: [stocktake.dev], resources: [scangrants], verbs: [list, watch]}
    {{- end }}
    - {apiGroups: [apps.openshift.io], resources: [servicebindingrequests], verbs: [list, watch, patch]}
    - {apiGroups: [apps.openshift.io], resources: [servicebindingrequests/status], verbs: [update]}
    - {apiGroups: [servicebinding.io], resources: [servicebindings], verbs: [list, watch, patch]}
    - {apiGroups: [servicebinding.io], resources: [servicebindings/status], verbs: [update]}
    - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update]}
{{- end }}
{{- if (.Values.injector).enabled }}
injector:
  watched:
    - {apiGroups: [""], resources: [pods], verbs: [get, list, watch]}
    - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
  local:
    # cert-controller watches all of its namespace's Secrets.
    - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, update]}
{{- end }}
{{- if (.Values.composer).enabled }}
composer:
  watched:
    - {apiGroups: [core.krateo.io], resources: [compositiondefinitions], verbs: [patch]}
    - {apiGroups: [core.krateo.io], resources: [compositiondefinitions/status], verbs: [update]}
    - {apiGroups: [composition.krateo.io], resources: ["*"], verbs: [patch]}
    - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [create, update, delete]}
    # The composer watches whatever a chart creates. It writes those objects only by impersonating an instance.
    - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
    # Helm keeps its releases in Secrets.
    - {apiGroups: [""], resources: [secrets], verbs: [create, update, delete]}
    - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [create, update, delete, bind, escalate]}
    - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings, clusterrolebindings], verbs: [create, update, delete]}
  local:
    - {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
{{- end }}
{{- end }}

{{/* The names of the aggregator's heartbeat Leases, as JSON. Takes $. */}}
{{- define "stocktake.heartbeatLeases" -}}
{{- $names := list }}
{{- range until (int .Values.aggregator.shards) }}{{ $names = append $names (printf "stocktake-heartbeat-%d" .) }}{{ end }}
{{- toJson $names }}
{{- end }}

{{/* The names of the ConfigMaps in which the watcher's journal waits for the catalog, as JSON. */}}
{{- define "stocktake.journalSegments" -}}
{{- $names := list }}
{{- range until 64 }}{{ $names = append $names (printf "stocktake-history-%d" .) }}{{ end }}
{{- toJson $names }}
{{- end }}

{{- define "stocktake.outputRule" -}}
{apiGroups: [""], resources: [secrets], verbs: [get]}
{{- end }}

{{- define "stocktake.pullRule" -}}
{apiGroups: [""], resources: [secrets, serviceaccounts], verbs: [get]}
{{- end }}

{{/* The namespaces whose Secrets the dispatcher may read, as JSON. Takes $. */}}
{{- define "stocktake.secretNamespaces" -}}
{{- $all := has "*" .Values.pullSecrets.namespaces -}}
{{ ternary (.Values.watchNamespaces | default (list "*")) .Values.pullSecrets.namespaces $all | toJson }}
{{- end }}

{{/* Takes the names of a service's Leases. */}}
{{- define "stocktake.electionRules" -}}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: {{ toJson . }}, verbs: [get, update]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
{{- end }}

{{/* Takes $. */}}
{{- define "stocktake.natsRules" -}}
{{- $name := include "stocktake.name" (list . "nats") -}}
- {apiGroups: [""], resources: [serviceaccounts], resourceNames: [{{ $name }}], verbs: [get]}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ $name }}-ca], verbs: [get, update]}
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
  resourceNames:
    {{- range list "tls" "route" "watcher" "scheduler" "dispatcher" "aggregator" "catalog" "subscriber" }}
    - {{ $name }}-{{ . }}
    {{- end }}
    {{- if .Values.binder.enabled }}
    - {{ $name }}-binder
    {{- end }}
{{- end }}
