{{- if include "stocktake.matcher" . }}
{{- $matcher := .Values.matcher }}
{{- $this := list $ "matcher" }}
{{- $database := $matcher.database }}
{{- $roots := include "stocktake.caBundle" $ }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
spec:
  replicas: 1
  {{- /* Two matchers with different databases would each have every SBOM matched again. */}}
  strategy: {type: Recreate}
  selector: {matchLabels: {{ include "stocktake.selector" $this | fromYaml | toJson }}}
  template:
    metadata:
      labels: {{- include "stocktake.podLabels" $this | nindent 8 }}
      annotations: {{ include "stocktake.bypassMesh" (list $ "Outbound") }}
    spec:
      {{- include "stocktake.podSpec" $ | nindent 6 }}
      serviceAccountName: {{ include "stocktake.name" $this }}
      containers:
        - {{- include "stocktake.container" $this | nindent 10 }}
          args:
            - --namespace={{ $.Release.Namespace }}
            - --log-level={{ $.Values.logLevel }}
            - --catalog-url={{ include "stocktake.uploadURL" $ }}
            - --catalog-secret={{ include "stocktake.name" $this }}
            - --data-dir=/data
            - {{ include "stocktake.jsonFlag" (list "registries" $.Values.registries) }}
            - {{ printf "--database-url=%s" ($database.url | default "") | quote }}
            - --update-every={{ $database.updateEvery }}
            {{- if $database.secretName }}
            - --database-credentials-dir=/etc/stocktake/database
            {{- end }}
            {{- with $matcher.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with include "stocktake.proxySecret" $ }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          env:
            {{- if $roots }}
            - {name: SSL_CERT_DIR, value: "/etc/stocktake/ca:/etc/ssl/certs"}
            {{- end }}
            # Indexing a database needs temporary files.
            - {name: SQLITE_TMPDIR, value: /tmp}
          {{- include "stocktake.probes" $ | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- if $roots }}
            - {name: ca, mountPath: /etc/stocktake/ca, readOnly: true}
            {{- end }}
            {{- if $database.secretName }}
            - {name: credentials, mountPath: /etc/stocktake/database, readOnly: true}
            {{- end }}
      volumes:
        # A new pod gets the last good database from the catalog.
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        {{- if $roots }}
        - {name: ca, configMap: {name: {{ quote $roots }}}}
        {{- end }}
        {{- with $database.secretName }}
        - {name: credentials, secret: {secretName: {{ quote . }}}}
        {{- end }}
{{- end }}
