{{- if include "stocktake.runsPlugin" . }}
{{- $this := list $ "nri" }}
{{- $values := .Values.injector.nri }}
{{- $name := include "stocktake.name" $this }}
{{- $namespace := include "stocktake.pluginNamespace" $ }}
{{- $labels := include "stocktake.labels" $this | fromYaml }}
{{- $metadata := dict "name" $name "namespace" $namespace "labels" $labels | toJson }}
{{- $selector := include "stocktake.selector" $this | fromYaml | toJson }}
{{- $roots := include "stocktake.caBundle" $ }}
{{- if $values.createNamespace }}
# The plugin needs host paths, so it has its own namespace, and the release namespace can stay restricted.
apiVersion: v1
kind: Namespace
metadata: {name: {{ quote $namespace }}, labels: {{ merge (dict "pod-security.kubernetes.io/enforce" "privileged") $labels | toJson }}}
{{- end }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{ $metadata }}
{{- range $watched := include "stocktake.watchedNamespaces" $ | fromJsonArray }}
{{- $kind := ternary "ClusterRole" "Role" (empty $watched) }}
{{- $scoped := merge (dict "name" $name "labels" $labels) (ternary dict (dict "namespace" $watched) (empty $watched)) | toJson }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ $scoped }}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ $scoped }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $namespace }}}]
{{- end }}
{{- with .Values.caBundle.pem }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ $roots }}, namespace: {{ quote $namespace }}, labels: {{ toJson $labels }}}
data:
  ca.crt: {{ quote . }}
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {{ $metadata }}
spec:
  selector: {matchLabels: {{ $selector }}}
  template:
    metadata:
      labels: {{ include "stocktake.podLabels" $this | fromYaml | toJson }}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      enableServiceLinks: false
      serviceAccountName: {{ $name }}
      priorityClassName: {{ quote $values.priorityClassName }}
      nodeSelector: {{ merge (dict) $values.nodeSelector (dict "kubernetes.io/os" "linux") | toJson }}
      tolerations: {{ toJson $values.tolerations }}
      {{- with .Values.global.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      containers:
        - name: nri
          image: {{ include "stocktake.image" $this | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          resources: {{ toJson $values.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          # Root owns the socket and the cache. It needs no capability for them.
          securityContext:
            runAsUser: 0
            runAsGroup: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
            {{- with $values.seLinuxOptions }}
            seLinuxOptions: {{ toJson . }}
            {{- end }}
          args:
            - --log-level={{ .Values.logLevel }}
            {{- include "stocktake.args.vault" $ | nindent 12 }}
            {{- with $values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          env:
            - {name: STOCKTAKE_NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            {{- if $roots }}
            - {name: SSL_CERT_DIR, value: "/etc/stocktake/ca:/etc/ssl/certs"}
            {{- end }}
          {{- include "stocktake.probes" $ | nindent 10 }}
          volumeMounts:
            - {name: socket, mountPath: /var/run/nri, readOnly: true}
            - {name: cache, mountPath: /run/vault-db-injector/nri}
            - {name: vault, mountPath: /etc/stocktake/vault, readOnly: true}
            {{- if $roots }}
            - {name: ca, mountPath: /etc/stocktake/ca, readOnly: true}
            {{- end }}
      volumes:
        # Mount the directory, because the runtime recreates the socket when it restarts.
        - {name: socket, hostPath: {path: /var/run/nri, type: DirectoryOrCreate}}
        - {name: cache, hostPath: {path: /run/vault-db-injector/nri, type: DirectoryOrCreate}}
        - {{ include "stocktake.vaultVolume" $ }}
        {{- if $roots }}
        - {name: ca, configMap: {name: {{ quote $roots }}}}
        {{- end }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{ $metadata }}
spec:
  podSelector: {matchLabels: {{ $selector }}}
  policyTypes: [Ingress]
  ingress: [{ports: [{port: 8080, protocol: TCP}]{{ with .Values.networkPolicy.scrapers }}, from: {{ toJson . }}{{ end }}}]
{{- end }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: v1
kind: Service
metadata: {{ $metadata }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{ $selector }}
  ports: [{name: metrics, port: 8080, targetPort: metrics}]
{{- end }}
{{- end }}
