{{- define "stocktake.monitoringMetadata" -}}
name: {{ include "stocktake.name" (slice . 0 2) }}
namespace: {{ quote (first .).Release.Namespace }}
labels: {{ merge (include "stocktake.labels" (slice . 0 2) | fromYaml) (first .).Values.monitoring.labels (last .) | toJson }}
{{- end }}

{{- if .Values.monitoring.serviceMonitor }}
{{- range $name, $_ := include "stocktake.rules" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata: {{- include "stocktake.metadata" (list $ (print $name "-metrics")) | nindent 2 }}
spec:
  clusterIP: None
  # A service that has lost NATS is not ready, and its metrics say so.
  publishNotReadyAddresses: true
  selector: {{- include "stocktake.selector" (list $ $name) | nindent 4 }}
  ports: [{name: metrics, port: 8080, targetPort: metrics}]
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata: {{- include "stocktake.monitoringMetadata" (list $ "metrics" dict) | nindent 2 }}
spec:
  selector: {matchLabels: {{ omit (include "stocktake.selector" (list $ "") | fromYaml) "app.kubernetes.io/component" | toJson }}}
  endpoints: [{port: metrics}]
  {{- if include "stocktake.runsPlugin" . }}
  namespaceSelector: {matchNames: {{ list .Release.Namespace (include "stocktake.pluginNamespace" .) | uniq | toJson }}}
  {{- end }}
{{- end }}

{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- include "stocktake.monitoringMetadata" (list $ "alerts" dict) | nindent 2 }}
spec:
  groups:
    - name: stocktake-stages
      rules:
        {{- range $name := list "watcher" "scheduler" "dispatcher" "aggregator" }}
        {{- range $shard := until (int ((get $.Values $name).shards | default 1)) }}
        {{- $lease := printf "stocktake-%s-%d" $name $shard | trimSuffix "-0" }}
        - alert: StocktakeStageDown
          expr: absent(leader_election_master_status{namespace="{{ $.Release.Namespace }}",name="{{ $lease }}"} == 1)
          for: 5m
          labels: {severity: critical, stage: {{ $lease }}}
          annotations: {summary: "{{ $lease }} has no leader."}
        {{- end }}
        {{- end }}
    {{- .Files.Get "files/alerts.yaml" | nindent 4 }}
    {{- if (.Values.injector).enabled }}
    {{- .Files.Get "files/alerts-injector.yaml" | nindent 4 }}
    {{- end }}
{{- end }}

{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "stocktake.monitoringMetadata" (list $ "dashboard" (dict "grafana_dashboard" "1")) | nindent 2 }}
data:
  stocktake.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
