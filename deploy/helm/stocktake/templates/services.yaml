{{- range $name := list "watcher" "scheduler" "dispatcher" "aggregator" }}
{{- $this := list $ $name }}
{{- $values := get $.Values $name }}
{{- $shards := int ($values.shards | default 1) }}
{{- $natsSecrets := include "stocktake.natsSecrets" $this | fromYamlArray }}
{{- $roots := include "stocktake.caBundle" $ }}
{{- range $shard := until $shards }}
{{- $named := list $ (ternary $name (printf "%s-%d" $name $shard) (eq $shard 0)) }}
{{- $own := dict "stocktake.dev/shard" (toString $shard) }}
{{- $selector := merge (include "stocktake.selector" $this | fromYaml) $own }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "stocktake.name" $named }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "stocktake.labels" $this | nindent 4 }}
spec:
  replicas: {{ int $values.replicas }}
  selector: {matchLabels: {{ toJson $selector }}}
  template:
    metadata:
      labels: {{ merge (dict) $own (include "stocktake.podLabels" $this | fromYaml) | toJson }}
      {{- $meshed := and (eq $name "dispatcher") $.Values.catalog.enabled }}
      {{- with ternary (include "stocktake.bypassMesh" (list $ "Outbound") | fromJson) $.Values.podAnnotations $meshed }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "stocktake.podSpec" $ | nindent 6 }}
      {{- include "stocktake.spread" $this | nindent 6 }}
      serviceAccountName: {{ include "stocktake.name" $this }}
      containers:
        - {{- include "stocktake.container" $this | nindent 10 }}
          args:
            - --namespace={{ $.Release.Namespace }}
            - --cluster-name={{ $.Values.clusterName }}
            {{- include "stocktake.args.nats" $this | nindent 12 }}
            - --nats-replicas={{ int $.Values.nats.replicas }}
            {{- range $stream, $limit := $.Values.nats.maxBytes }}
            - --nats-{{ $stream }}-max-bytes={{ $limit }}
            {{- end }}
            - --log-level={{ $.Values.logLevel }}
            {{- if gt $shards 1 }}
            - --shards={{ $shards }}
            - --shard={{ $shard }}
            {{- end }}
            {{- with $.Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- with $.Values.tracing.endpoint }}
            - {{ printf "--otlp-endpoint=%s" . | quote }}
            - --trace-ratio={{ $.Values.tracing.ratio }}
            {{- end }}
            {{- with include (printf "stocktake.args.%s" $name) $ }}{{ nindent 12 . }}{{ end }}
            {{- with $values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- if $roots }}
          env:
            - {name: SSL_CERT_DIR, value: "/etc/stocktake/ca:/etc/ssl/certs"}
          {{- end }}
          {{- include "stocktake.probes" $ | nindent 10 }}
          {{- if or $natsSecrets $roots }}
          volumeMounts:
            {{- if $natsSecrets }}
            - {name: nats, mountPath: /etc/stocktake/nats, readOnly: true}
            {{- end }}
            {{- if $roots }}
            - {name: ca, mountPath: /etc/stocktake/ca, readOnly: true}
            {{- end }}
      volumes:
        {{- with $natsSecrets }}
        - {name: nats, projected: {sources: [{{ range . }}{secret: {name: {{ quote . }}}}, {{ end }}]}}
        {{- end }}
        {{- if $roots }}
        - {name: ca, configMap: {name: {{ quote $roots }}}}
        {{- end }}
          {{- end }}
{{- if gt (int $values.replicas) 1 }}
---
{{ include "stocktake.budget" (append $named $selector) }}
{{- end }}
{{- end }}
{{- end }}
