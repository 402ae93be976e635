{{- range $name := include "stocktake.addons" . | fromYamlArray }}
{{- $this := list $ $name }}
{{- $values := get $.Values $name }}
{{- $selector := include "stocktake.selector" $this | fromYaml }}
{{- $roots := include "stocktake.caBundle" $ }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
spec:
  replicas: {{ int $values.replicas }}
  selector: {matchLabels: {{ toJson $selector }}}
  template:
    metadata:
      labels: {{ include "stocktake.podLabels" $this | fromYaml | toJson }}
      {{- with $.Values.podAnnotations }}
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
            - --log-level={{ $.Values.logLevel }}
            {{- with $.Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- include (printf "stocktake.args.%s" $name) $ | nindent 12 }}
            {{- with $values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- include "stocktake.probes" $ | nindent 10 }}
          {{- with $roots }}
          env: [{name: SSL_CERT_DIR, value: "/etc/stocktake/ca:/etc/ssl/certs"}]
          volumeMounts: [{name: ca, mountPath: /etc/stocktake/ca, readOnly: true}]
      volumes: [{name: ca, configMap: {name: {{ quote . }}}}]
          {{- end }}
{{- if gt (int $values.replicas) 1 }}
---
{{ include "stocktake.budget" (append $this $selector) }}
{{- end }}
{{- end }}
