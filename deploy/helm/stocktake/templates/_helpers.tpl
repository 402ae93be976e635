{{/* Most helpers take (list $ COMPONENT). */}}

{{- define "stocktake.name" -}}
{{- $release := (first .).Release.Name -}}
{{- $base := ternary $release (printf "%s-stocktake" $release) (contains "stocktake" $release) -}}
{{ $base | trunc 40 | trimSuffix "-" }}-{{ last . }}
{{- end }}

{{- define "stocktake.selector" -}}
app.kubernetes.io/name: stocktake
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "stocktake.labels" -}}
{{ include "stocktake.selector" . }}
app.kubernetes.io/part-of: stocktake
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{- define "stocktake.metadata" -}}
name: {{ include "stocktake.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "stocktake.labels" . | nindent 2 }}
{{- end }}

{{- define "stocktake.image" -}}
{{- $ := first . -}}
{{- $tag := $.Values.image.tag | default $.Chart.AppVersion -}}
{{- /* YAML reads a tag of digits as a number. */ -}}
{{- if kindIs "float64" $tag }}{{ $tag = int64 $tag }}{{ end -}}
{{- with $.Values.global.imageRegistry }}{{ trimSuffix "/" . }}/{{ end -}}
stocktake-{{ last . }}:{{ $tag }}
{{- end }}

{{- define "stocktake.podLabels" -}}
{{ merge (include "stocktake.labels" . | fromYaml) (first .).Values.podLabels | toYaml }}
{{- end }}

{{/* What the pods of the services and of NATS have in common. Takes $. */}}
{{- define "stocktake.podSpec" -}}
enableServiceLinks: false
nodeSelector: {{ merge (dict) .Values.nodeSelector (dict "kubernetes.io/os" "linux") | toJson }}
{{- with .Values.global.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- with .Values.tolerations }}
tolerations: {{ toJson . }}
{{- end }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{/* Spreads a component's pods over nodes, so that one node's failure does not stop both leader and standby. */}}
{{- define "stocktake.spread" -}}
affinity:
  podAntiAffinity:
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          labelSelector: {matchLabels: {{ include "stocktake.selector" . | fromYaml | toJson }}}
{{- end }}

{{/* Takes (list $ NAME SELECTOR). */}}
{{- define "stocktake.budget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "stocktake.metadata" (initial .) | nindent 2 }}
spec:
  maxUnavailable: 1
  # A service is not ready while NATS is down, and that should not block a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector: {matchLabels: {{ last . | toJson }}}
{{- end }}

{{- define "stocktake.container" -}}
name: {{ last . }}
image: {{ include "stocktake.image" . | quote }}
imagePullPolicy: {{ (first .).Values.image.pullPolicy }}
resources: {{ (get (first .).Values (last . | trimSuffix "init")).resources | toJson }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  runAsNonRoot: true
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* A service's probes, followed by `ports`, so that the caller can append ports. */}}
{{- define "stocktake.probes" -}}
livenessProbe:
  httpGet: {path: /healthz, port: health}
  timeoutSeconds: 5
readinessProbe:
  httpGet: {path: /readyz, port: health}
  periodSeconds: 2
  timeoutSeconds: 2
ports:
  - {name: metrics, containerPort: 8080}
  - {name: health, containerPort: 8081}
{{- end }}

{{/* Takes $. */}}
{{- define "stocktake.natsURL" -}}
{{- if and .Values.nats.enabled .Values.nats.url -}}
{{ fail "nats.url is set while nats.enabled is true: set nats.enabled=false to use your own NATS" }}
{{- else if and .Values.nats.enabled .Values.nats.credentials -}}
{{ fail "nats.credentials is for your own NATS: to choose the passwords of the chart's, create their Secrets first" }}
{{- else if .Values.nats.enabled -}}
tls://{{ include "stocktake.name" (list . "nats") }}.{{ .Release.Namespace }}.svc:4222
{{- else -}}
{{ required "nats.enabled is false, so set nats.url to your own NATS" .Values.nats.url }}
{{- end -}}
{{- end }}

{{/* The Secrets that hold the files of stocktake.args.nats, as a YAML list. */}}
{{- define "stocktake.natsSecrets" -}}
{{- $values := (first .).Values.nats }}
{{- if $values.enabled }}
{{- $nats := include "stocktake.name" (list (first .) "nats") }}
- {{ $nats }}-{{ last . }}
- {{ $nats }}-ca
{{- else }}
{{- with get $values.credentials (last .) | default $values.credentials.default }}
- {{ quote . }}
{{- end }}
{{- end }}
{{- end }}

{{/* The name of the CA bundle's ConfigMap, if there is one. Takes $. */}}
{{- define "stocktake.caBundle" -}}
{{- if and .Values.caBundle.pem .Values.caBundle.configMap -}}
{{ fail "caBundle.pem and caBundle.configMap are both set: remove one" }}
{{- else if .Values.caBundle.pem -}}
{{ include "stocktake.name" (list . "ca") }}
{{- else -}}
{{ .Values.caBundle.configMap }}
{{- end -}}
{{- end }}

{{/* The add-ons that are on, as a YAML list. Takes $. After `--reuse-values` a newly added add-on has no values. */}}
{{- define "stocktake.addons" -}}
{{- range list "store" "binder" "injector" "composer" }}
{{- if (index $.Values .).enabled }}
- {{ . }}
{{- end }}
{{- end }}
{{- end }}

{{/* Whether the matcher runs: "true", or nothing. Takes $. */}}
{{- define "stocktake.matcher" -}}
{{- if and .Values.catalog.enabled .Values.matcher.enabled }}true{{ end }}
{{- end }}

{{/* The address at which Jobs, the dispatcher and the matcher reach the catalog. Takes $. */}}
{{- define "stocktake.uploadURL" -}}
https://{{ include "stocktake.name" (list . "catalog-upload") }}.{{ .Release.Namespace }}.svc:8444
{{- end }}

{{/* The namespaces in which to grant permissions, as JSON. An empty name is the whole cluster. Takes $. */}}
{{- define "stocktake.watchedNamespaces" -}}
{{ ternary (list "") (append .Values.watchNamespaces .Release.Namespace | uniq) (empty .Values.watchNamespaces) | toJson }}
{{- end }}

{{/* The Secret with the proxy's variables, if there is one. Takes $. */}}
{{- define "stocktake.proxySecret" -}}
{{ .Values.proxy.secret | default (ternary "" (include "stocktake.name" (list . "proxy")) (empty (or .Values.proxy.http .Values.proxy.https))) }}
{{- end }}

{{/*
podAnnotations as JSON, with the catalog's upload port exempted from Istio's and Linkerd's sidecars. Jobs have no
sidecar, so a mesh that requires mutual TLS would refuse them. The port has TLS of its own. Takes (list $ DIRECTION).
*/}}
{{- define "stocktake.bypassMesh" -}}
{{- $annotations := merge (dict) ((first .).Values.podAnnotations | default dict) }}
{{- range list (printf "traffic.sidecar.istio.io/exclude%sPorts" (last .)) (printf "config.linkerd.io/skip-%s-ports" (lower (last .))) }}
{{- $_ := set $annotations . (list (get $annotations .) "8444" | compact | join ",") }}
{{- end }}
{{- toJson $annotations }}
{{- end }}
