{{/* The objects that the watcher maintains. Each takes $. */}}

{{/* The value of --default-scan, as YAML. It has no spec if the scan is off. */}}
{{- define "stocktake.defaultScan" -}}
name: {{ include "stocktake.name" (list . "default") }}
owner: {{ include "stocktake.name" (list . "watcher") }}
{{- $scan := .Values.defaultScan }}
{{- $spec := $scan.spec | default dict }}
{{- if and $scan.enabled (or .Values.catalog.enabled $spec.output) }}
{{- $target := dict }}
{{- range $field, $value := omit $scan "enabled" "spec" }}
{{- if $value }}{{ $_ := set $target $field $value }}{{ end }}
{{- end }}
{{- if .Values.watchNamespaces }}
{{- $watched := include "stocktake.watchedNamespaces" . | fromJsonArray }}
{{- if $scan.namespaceSelector }}{{ fail "with watchNamespaces the watcher cannot list namespaces: replace defaultScan.namespaceSelector with defaultScan.namespaces" }}{{ end }}
{{- range $scan.namespaces }}
{{- if not (has . $watched) }}{{ fail (printf "defaultScan.namespaces has %s: add it to watchNamespaces, or remove it" .) }}{{ end }}
{{- end }}
{{- $_ := set $target "namespaces" ($scan.namespaces | default $watched) }}
{{- else if not (or $scan.namespaces $scan.namespaceSelector) }}
{{- $_ := set $target "allNamespaces" true }}
{{- end }}
spec: {{ merge (dict "target" $target) $spec | toJson }}
{{- end }}
{{- end }}

{{/* The catalog's PVC, if the chart provides it. */}}
{{- define "stocktake.catalogPVC" -}}
{{- $persistence := .Values.catalog.persistence }}
{{- if and .Values.catalog.enabled $persistence.enabled (not $persistence.existingClaim) -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "stocktake.metadata" (list . "catalog") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: {{ quote $persistence.size }}}
  {{- with $persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end }}
{{- end }}
