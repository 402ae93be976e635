{{- $view := list }}
{{- $edit := list }}
{{- $admin := list }}
{{- $read := list "get" "list" "watch" }}
{{- $write := list "create" "update" "patch" "delete" }}
{{- if .Values.tenancy.enabled }}
{{- $view = append $view (list "kusari.dev" (list "namespacescans") $read) }}
{{- $view = append $view (list "stocktake.dev" (list "imagescans" "workloadslices" "scangrants") $read) }}
{{- $edit = append $edit (list "kusari.dev" (list "namespacescans") $write) }}
{{- $admin = append $admin (list "stocktake.dev" (list "scangrants") $write) }}
{{- end }}
{{- /* Teams own their exceptions even without tenancy, unless the release has to do without ClusterRoles. */}}
{{- if or .Values.tenancy.enabled (and .Values.catalog.enabled (not .Values.watchNamespaces)) }}
{{- $view = append $view (list "stocktake.dev" (list "vulnerabilityexceptions") $read) }}
{{- $edit = append $edit (list "stocktake.dev" (list "vulnerabilityexceptions") $write) }}
{{- end }}

{{- /* Kubernetes adds these to its own roles: admin includes edit, which includes view. */}}
{{- range $role, $rules := dict "view" $view "edit" $edit "admin" $admin }}
{{- if $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "stocktake.name" (list $ $role) }}
  labels:
    {{- include "stocktake.labels" (list $ "tenancy") | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
rules:
  {{- range $rules }}
  - {apiGroups: [{{ first . }}], resources: {{ index . 1 | toJson }}, verbs: {{ last . | toJson }}}
  {{- end }}
{{- end }}
{{- end }}
