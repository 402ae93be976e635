{{- if .Values.tenancy.enabled }}
{{- /* Kubernetes adds these to its own roles, each of which includes the one before. */}}
{{- range $role := list "view" "edit" "admin" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "stocktake.name" (list $ $role) }}
  labels:
    {{- include "stocktake.labels" (list $ "tenancy") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  {{- if eq $role "view" }}
  - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [get, list, watch]}
  - {apiGroups: [stocktake.dev], resources: [imagescans, workloadslices, scangrants], verbs: [get, list, watch]}
  {{- else if eq $role "edit" }}
  - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [create, update, patch, delete]}
  {{- else }}
  - {apiGroups: [stocktake.dev], resources: [scangrants], verbs: [create, update, patch, delete]}
  {{- end }}
{{- end }}
{{- end }}
