{{- if .Values.nats.enabled }}
{{- $this := list $ "nats" }}
{{- $persistence := .Values.nats.persistence }}
apiVersion: v1
kind: Service
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
spec:
  selector: {{- include "stocktake.selector" $this | nindent 4 }}
  ports:
    - {name: client, port: 4222, targetPort: client, appProtocol: tcp}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stocktake.name" $this }}-peers
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "stocktake.labels" $this | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "stocktake.selector" $this | nindent 4 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "stocktake.name" $this }}-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "stocktake.selector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stocktake.podLabels" $this | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      {{- include "stocktake.podSpec" $ | nindent 6 }}
      automountServiceAccountToken: false
      {{- with .Values.nats.fsGroup }}
      securityContext: {fsGroup: {{ int64 . }}}
      {{- end }}
      containers:
        - {{- include "stocktake.container" $this | nindent 10 }}
          args: [--jetstream, --store_dir=/data, --http_port=8222]
          ports:
            - {name: client, containerPort: 4222}
            - {name: monitor, containerPort: 8222}
          livenessProbe:
            httpGet: {path: "/healthz?js-enabled-only=true", port: monitor}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: "/healthz?js-server-only=true", port: monitor}
            periodSeconds: 2
            timeoutSeconds: 2
          volumeMounts:
            - {name: data, mountPath: /data}
      {{- if not $persistence.enabled }}
      volumes:
        - {name: data, emptyDir: {}}
      {{- else }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: {{ quote $persistence.size }}}
        {{- with $persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
      {{- end }}
{{- end }}
