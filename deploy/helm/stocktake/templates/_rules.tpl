{{/* What each service may do in every namespace (cluster) and in this one (local). Takes $. */}}
{{- define "stocktake.rules" -}}
watcher:
  cluster:
    - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [list, watch]}
    # Nodes give each image's platform.
    - {apiGroups: [""], resources: [pods, nodes, namespaces], verbs: [list, watch]}
    - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [list, watch]}
    - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [list, watch]}
    {{- range .Values.workloadMappings }}
    {{- range .resources }}
    {{- $name := splitList "/" . | first | trimSuffix ".core" | splitList "." }}
    - {apiGroups: [{{ rest $name | join "." | quote }}], resources: [{{ first $name | quote }}], verbs: [list, watch]}
    {{- end }}
    {{- end }}
scheduler: {}
dispatcher:
  cluster:
    - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [get]}
    - {apiGroups: [stocktake.dev], resources: [imagescans], verbs: [get, list, watch]}
    {{- if has "*" .Values.pullSecrets.namespaces }}
    - {{ include "stocktake.pullRule" . }}
    {{- end }}
  local:
    # A Job's own Secrets, and the installation's.
    - {apiGroups: [""], resources: [secrets], verbs: [get, list, watch, create, patch, delete]}
    - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
    - {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, patch, delete]}
    - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
    - {apiGroups: [""], resources: [events], verbs: [list]}
    - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get]}
aggregator:
  cluster:
    - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [list, watch]}
    - {apiGroups: [kusari.dev], resources: [namespacescans/status], verbs: [update]}
    - {apiGroups: [stocktake.dev], resources: [imagescans], verbs: [list, watch, create, update, delete]}
    - {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- end }}

{{- define "stocktake.pullRule" -}}
{apiGroups: [""], resources: [secrets, serviceaccounts], verbs: [get]}
{{- end }}
