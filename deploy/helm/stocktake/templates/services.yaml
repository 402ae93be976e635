{{- range $name := list "watcher" "scheduler" "dispatcher" "aggregator" }}
{{- $this := list $ $name }}
{{- $values := get $.Values $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
spec:
  replicas: {{ int $values.replicas }}
  selector:
    matchLabels: {{- include "stocktake.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stocktake.podLabels" $this | nindent 8 }}
      {{- with $.Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "stocktake.podSpec" $ | nindent 6 }}
      serviceAccountName: {{ include "stocktake.name" $this }}
      containers:
        - {{- include "stocktake.container" $this | nindent 10 }}
          args:
            - --namespace={{ $.Release.Namespace }}
            - --cluster-name={{ $.Values.clusterName }}
            - --nats-url={{ include "stocktake.natsURL" $ }}
            - --nats-prefix={{ $.Values.nats.prefix }}
            - --log-level={{ $.Values.logLevel }}
            {{- with include (printf "stocktake.args.%s" $name) $ }}{{ nindent 12 . }}{{ end }}
            {{- with $values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
{{- end }}
