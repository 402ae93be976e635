{{/* The add-ons that serve webhooks, as a YAML list. Under watchNamespaces the store runs without them, so it
needs no ClusterRole. Keep this in step with addons/store/main.go. */}}
{{- define "stocktake.addonsWithWebhook" -}}
[binder, injector{{ if not .Values.watchNamespaces }}, store{{ end }}]
{{- end }}

{{/* An add-on's webhook Service, and its permission to write its CA bundle. Takes (list $ COMPONENT). */}}
{{- define "stocktake.webhookService" -}}
apiVersion: v1
kind: Service
metadata: {{- include "stocktake.metadata" . | nindent 2 }}
spec:
  selector: {{- include "stocktake.selector" . | nindent 4 }}
  ports: [{name: webhook, port: 443, targetPort: webhook}]
{{- $kind := ternary "validating" "mutating" (eq (last .) "store") }}
{{- $rule := dict "apiGroups" (list "admissionregistration.k8s.io") "resources" (list (print $kind "webhookconfigurations")) }}
{{- include "stocktake.role" (concat . (list "-webhook" "" (list
  (merge (dict "verbs" (list "get" "list" "watch")) $rule)
  (merge (dict "verbs" (list "update") "resourceNames" (list (include "stocktake.name" .))) $rule)
))) }}
{{- end }}

{{/* What every webhook has. Takes (list $ COMPONENT PATH). */}}
{{- define "stocktake.webhook" -}}
{{- $ := first . -}}
admissionReviewVersions: [v1]
failurePolicy: Fail
clientConfig: {service: {name: {{ include "stocktake.name" (initial .) }}, namespace: {{ quote $.Release.Namespace }}, path: {{ last . }}}}
{{- with $.Values.watchNamespaces }}
namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: {{ append . $.Release.Namespace | toJson }}}]}
{{- end }}
{{- end }}
