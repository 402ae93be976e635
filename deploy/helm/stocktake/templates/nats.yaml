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
  replicas: {{ int .Values.nats.replicas }}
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
      {{- include "stocktake.spread" $this | nindent 6 }}
      serviceAccountName: {{ include "stocktake.name" $this }}
      automountServiceAccountToken: false
      {{- with .Values.nats.fsGroup }}
      securityContext: {fsGroup: {{ int64 . }}}
      {{- end }}
      initContainers:
        - {{- include "stocktake.container" (list $ "natsinit") | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --name={{ include "stocktake.name" $this }}
            - --nats-prefix={{ .Values.nats.prefix }}
            - --replicas={{ int .Values.nats.replicas }}
            - {{ printf "--hosts=%s" (join "," .Values.nats.hosts) | quote }}
            {{- if .Values.binder.enabled }}
            - --binder
            {{- end }}
          volumeMounts:
            - {name: config, mountPath: /run/nats}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
      containers:
        - {{- include "stocktake.container" $this | nindent 10 }}
          args: [--config=/run/nats/nats.conf, --name=$(POD_NAME), --jetstream, --store_dir=/data, --http_port=8222]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
          ports:
            - {name: client, containerPort: 4222}
            - {name: cluster, containerPort: 6222}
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
            - {name: config, mountPath: /run/nats, readOnly: true}
      volumes:
        - {name: config, emptyDir: {medium: Memory}}
        - name: token
          projected:
            sources:
              - serviceAccountToken: {path: token, expirationSeconds: 600}
              - configMap: {name: kube-root-ca.crt}
      {{- if not $persistence.enabled }}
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
{{- if gt (int .Values.nats.replicas) 1 }}
---
{{ include "stocktake.budget" (append $this (include "stocktake.selector" $this | fromYaml)) }}
{{- end }}
{{- end }}
