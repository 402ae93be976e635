{{- if .Values.catalog.enabled }}
{{- $this := list $ "catalog" }}
{{- $catalog := .Values.catalog }}
{{- $retentionSeconds := 0 }}
{{- range regexFindAll "[0-9]+[smhd]" $catalog.retention -1 }}
{{- $unit := get (dict "s" 1 "m" 60 "h" 3600 "d" 86400) (trunc -1 .) }}
{{- $retentionSeconds = add $retentionSeconds (mul (regexFind "[0-9]+" . | atoi) $unit) }}
{{- end }}
{{- if lt $retentionSeconds (mul 7 86400) }}
{{- fail (printf "catalog.retention is %s: use 7d or more, because events name SBOMs for that long" $catalog.retention) }}
{{- end }}
{{- $expose := $catalog.expose }}
{{- $roots := include "stocktake.caBundle" $ }}
{{- $matcher := include "stocktake.matcher" $ }}
{{- $natsSecrets := ternary list (include "stocktake.natsSecrets" $this | fromYamlArray) (empty $matcher) }}
{{- $claims := uniq $catalog.claims }}
{{- /* Jobs that mount a ReadWriteOnce PVC are scheduled beside a pod that has this label. */}}
{{- $shared := dict }}
{{- range $claims | len | empty | ternary list (append $claims $.Values.jobs.cache.claimName | compact) }}
{{- $_ := set $shared (print "claim.stocktake.dev/" (sha256sum . | trunc 16)) "" }}
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  {{- /* A server-side apply cannot change an existing Deployment to Recreate. The anti-affinity below does the rest. */}}
  strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector: {matchLabels: {{ include "stocktake.selector" $this | fromYaml | toJson }}}
  template:
    metadata:
      labels: {{ merge (dict) $shared (include "stocktake.podLabels" $this | fromYaml) $catalog.podLabels | toJson }}
      annotations: {{ include "stocktake.bypassMesh" (list $ "Inbound") }}
    spec:
      {{- include "stocktake.podSpec" $ | nindent 6 }}
      serviceAccountName: {{ include "stocktake.name" $this }}
      {{- with .Values.jobs.pod.fsGroup }}
      {{- /* Only the first pod to mount a local volume sets its group, and that may be this one. */}}
      securityContext: {fsGroup: {{ int64 . }}, fsGroupChangePolicy: OnRootMismatch}
      {{- end }}
      affinity:
        # A new pod waits until the old one has gone, even after an eviction. ReadWriteOnce keeps it off other nodes.
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {{ include "stocktake.selector" $this | fromYaml | toJson }}}
      {{- with $shared }}
        podAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            {{- range $label, $_ := . }}
            - weight: 100
              podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {{ dict $label "" | toJson }}}}
            {{- end }}
      {{- end }}
      containers:
        - {{- include "stocktake.container" $this | nindent 10 }}
          args:
            - --namespace={{ .Release.Namespace }}
            - --log-level={{ .Values.logLevel }}
            - --max-sbom-size={{ $catalog.maxSBOMSize }}
            - --retention={{ $catalog.retention }}
            - --upload=:8444
            - --upload-secret={{ include "stocktake.name" (list $ "catalog-upload") }}
            - --cache-dir=/cache
            - --cache-size={{ .Values.jobs.cache.size }}
            - {{ include "stocktake.jsonFlag" (list "registries" .Values.registries) }}
            {{- if $matcher }}
            - --matcher=true
            - --max-database-age={{ .Values.matcher.database.maxAge }}
            - --cluster-name={{ .Values.clusterName }}
            {{- include "stocktake.args.nats" $this | nindent 12 }}
            {{- end }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            {{- if $expose.enabled }}
            - --expose=:8443
            {{- if $expose.tlsSecretName }}
            - --tls-dir=/etc/stocktake/tls
            {{- end }}
            {{- end }}
            {{- with $catalog.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with include "stocktake.proxySecret" $ }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          {{- with $roots }}
          env:
            - {name: SSL_CERT_DIR, value: "/etc/stocktake/ca:/etc/ssl/certs"}
          {{- end }}
          {{- include "stocktake.probes" $ | nindent 10 }}
            {{- if $expose.enabled }}
            - {name: web, containerPort: 8443}
            {{- end }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: cache, mountPath: /cache}
            - {name: tmp, mountPath: /tmp}
            {{- range $i, $claim := $claims }}
            - {name: claim-{{ $i }}, mountPath: /claims/{{ $claim }}, readOnly: true}
            {{- end }}
            {{- if $natsSecrets }}
            - {name: nats, mountPath: /etc/stocktake/nats, readOnly: true}
            {{- end }}
            {{- if $roots }}
            - {name: ca, mountPath: /etc/stocktake/ca, readOnly: true}
            {{- end }}
            {{- if and $expose.enabled $expose.tlsSecretName }}
            - {name: tls, mountPath: /etc/stocktake/tls, readOnly: true}
            {{- end }}
      volumes:
        {{- if $catalog.persistence.enabled }}
        - {name: data, persistentVolumeClaim: {claimName: {{ $catalog.persistence.existingClaim | default (include "stocktake.name" $this) | quote }}}}
        {{- else }}
        - {name: data, emptyDir: {}}
        {{- end }}
        - {name: cache, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- range $i, $claim := $claims }}
        - {name: claim-{{ $i }}, persistentVolumeClaim: {claimName: {{ quote $claim }}}}
        {{- end }}
        {{- with $natsSecrets }}
        {{- /* NATS creates these as it starts. Only the catalog's events need them, so its pod does not wait. */}}
        - {name: nats, projected: {sources: [{{ range . }}{secret: {name: {{ quote . }}, optional: true}}, {{ end }}]}}
        {{- end }}
        {{- if $roots }}
        - {name: ca, configMap: {name: {{ quote $roots }}}}
        {{- end }}
        {{- if and $expose.enabled $expose.tlsSecretName }}
        - {name: tls, secret: {secretName: {{ quote $expose.tlsSecretName }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "stocktake.name" $this }}-upload
  namespace: {{ quote .Release.Namespace }}
  labels: {{- include "stocktake.labels" $this | nindent 4 }}
spec:
  selector: {{- include "stocktake.selector" $this | nindent 4 }}
  ports:
    - {name: upload, port: 8444, targetPort: 8444, appProtocol: tcp}
{{- with include "stocktake.catalogPVC" $ }}
---
{{ . }}
{{- end }}
{{- if $expose.enabled }}
---
apiVersion: v1
kind: Service
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
spec:
  selector: {{- include "stocktake.selector" $this | nindent 4 }}
  ports:
    - {{ ternary "{name: http, port: 80, targetPort: web}" "{name: https, port: 443, targetPort: web}" (empty $expose.tlsSecretName) }}
{{- end }}
{{- end }}
