{{- if .Values.networkPolicy.enabled }}
{{- $policy := .Values.networkPolicy }}
{{- $release := omit (include "stocktake.selector" (list $ "") | fromYaml) "app.kubernetes.io/component" }}
{{- $components := list (dict "key" "app.kubernetes.io/component" "operator" "In" "values" (list "watcher" "scheduler" "dispatcher" "aggregator")) }}
{{- $services := dict "matchLabels" $release "matchExpressions" $components }}
{{- $nats := dict "matchLabels" (include "stocktake.selector" (list $ "nats") | fromYaml) }}
{{- $jobs := dict "matchExpressions" (list (dict "key" "stocktake.dev/scan-uid" "operator" "Exists")) }}
{{- $matcher := include "stocktake.matcher" . }}
{{- $upload := list (dict "port" 8444 "protocol" "TCP") }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stocktake.metadata" (list $ "services") | nindent 2 }}
spec:
  podSelector: {{ toJson $services }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      {{- with $policy.scrapers }}
      from: {{ toJson . }}
      {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stocktake.metadata" (list $ "jobs") | nindent 2 }}
spec:
  podSelector: {{ toJson $jobs }}
  {{- with $policy.jobEgress }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- range . }}
    - {{ toJson . }}
    {{- end }}
    {{- if $.Values.catalog.enabled }}
    - ports: {{ toJson $upload }}
      to: [{podSelector: {matchLabels: {{ include "stocktake.selector" (list $ "catalog") | fromYaml | toJson }}}}]
    {{- end }}
  {{- else }}
  policyTypes: [Ingress]
  {{- end }}
{{- $others := include "stocktake.addons" . | fromYamlArray }}
{{- if .Values.catalog.enabled }}{{ $others = append $others "catalog" }}{{ end }}
{{- if $matcher }}{{ $others = append $others "matcher" }}{{ end }}
{{- range $name := $others }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stocktake.metadata" (list $ $name) | nindent 2 }}
spec:
  podSelector: {matchLabels: {{ include "stocktake.selector" (list $ $name) | fromYaml | toJson }}}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8080, protocol: TCP}]
      {{- with $policy.scrapers }}
      from: {{ toJson . }}
      {{- end }}
    {{- if eq $name "catalog" }}
    - ports: {{ toJson $upload }}
      from:
        - podSelector: {{ toJson $jobs }}
        - podSelector: {matchLabels: {{ include "stocktake.selector" (list $ "dispatcher") | fromYaml | toJson }}}
        {{- if $matcher }}
        - podSelector: {matchLabels: {{ include "stocktake.selector" (list $ "matcher") | fromYaml | toJson }}}
        {{- end }}
    {{- end }}
    {{- if and (eq $name "catalog") $.Values.catalog.expose.enabled }}
    - ports: [{port: 8443, protocol: TCP}]
    {{- else if has $name (include "stocktake.addonsWithWebhook" $ | fromYamlArray) }}
    - ports: [{port: 9443, protocol: TCP}]
    {{- end }}
{{- end }}
{{- if .Values.nats.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stocktake.metadata" (list $ "nats") | nindent 2 }}
spec:
  podSelector: {{ toJson $nats }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 4222, protocol: TCP}]
      from: {{ prepend ($policy.subscribers | default list) (dict "podSelector" $services) | toJson }}
    {{- if $matcher }}
    - ports: [{port: 4222, protocol: TCP}]
      from: [{podSelector: {matchLabels: {{ include "stocktake.selector" (list $ "catalog") | fromYaml | toJson }}}}]
    {{- end }}
    {{- if .Values.binder.enabled }}
    - ports: [{port: 4222, protocol: TCP}]
      from: [{podSelector: {matchLabels: {{ include "stocktake.selector" (list $ "binder") | fromYaml | toJson }}}}]
    {{- end }}
    - ports: [{port: 6222, protocol: TCP}]
      from: [{podSelector: {{ toJson $nats }}}]
{{- end }}
{{- end }}
