{{/* What each service may do in every namespace (cluster) and in this one (local). Takes $. */}}
{{- define "stocktake.rules" -}}
watcher:
  cluster:
    - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [list, watch]}
    # Nodes give each image's platform; ReplicaSets and Jobs lead to each pod's top owner.
    - {apiGroups: [""], resources: [pods, nodes], verbs: [list, watch]}
    - {apiGroups: [apps], resources: [replicasets], verbs: [list, watch]}
    - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
scheduler: {}
dispatcher:
  cluster:
    - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [get]}
    - {apiGroups: [stocktake.dev], resources: [imagescans], verbs: [get, list, watch]}
  local:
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
