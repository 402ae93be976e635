{{- range $name := include "stocktake.addons" . | fromYamlArray }}
{{- $this := list $ $name }}
{{- $values := get $.Values $name }}
{{- $selector := include "stocktake.selector" $this | fromYaml }}
{{- $roots := include "stocktake.caBundle" $ }}
{{- $nats := include "stocktake.name" (list $ "nats") }}
{{- $onNATS := and (eq $name "binder") $.Values.nats.enabled }}
{{- $hasWebhook := has $name (include "stocktake.addonsWithWebhook" $ | fromYamlArray) }}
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
            {{- if $hasWebhook }}
            - --name={{ include "stocktake.name" $this }}
            {{- end }}
            {{- include (printf "stocktake.args.%s" $name) $ | nindent 12 }}
            {{- with $values.extraArgs }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- include "stocktake.probes" $ | nindent 10 }}
            {{- if $hasWebhook }}
            - {name: webhook, containerPort: 9443}
          # The webhook answers until its Service has stopped sending to it.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
            {{- end }}
          {{- with merge (dict) ($values.env | default dict) (ternary dict (dict "SSL_CERT_DIR" "/etc/stocktake/ca:/etc/ssl/certs") (empty $roots)) }}
          env:
            {{- range $variable, $value := . }}
            - {name: {{ $variable }}, value: {{ replace "$" "$$" $value | toJson }}}
            {{- end }}
          {{- end }}
          {{- with and (eq $name "composer") (include "stocktake.proxySecret" $) }}
          envFrom: [{secretRef: {name: {{ quote . }}}}]
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $roots }}
            - {name: ca, mountPath: /etc/stocktake/ca, readOnly: true}
            {{- end }}
            {{- if $onNATS }}
            - {name: nats, mountPath: /etc/stocktake/nats, readOnly: true}
            {{- end }}
            {{- if eq $name "injector" }}
            - {name: vault, mountPath: /etc/stocktake/vault, readOnly: true}
            {{- else if eq $name "composer" }}
            - {name: authn, mountPath: /var/run/secrets/krateo.io/serviceaccount, readOnly: true}
            {{- end }}
      volumes:
        - {name: tmp, emptyDir: {}}
        {{- if $roots }}
        - {name: ca, configMap: {name: {{ quote $roots }}}}
        {{- end }}
        {{- if $onNATS }}
        - {name: nats, projected: {sources: [{secret: {name: {{ $nats }}-{{ $name }}}}, {secret: {name: {{ $nats }}-ca}}]}}
        {{- end }}
        {{- if eq $name "injector" }}
        - {{ include "stocktake.vaultVolume" $ }}
        {{- else if eq $name "composer" }}
        - {name: authn, projected: {sources: [{serviceAccountToken: {path: token, audience: authn}}]}}
        {{- end }}
{{- if $hasWebhook }}
---
{{ include "stocktake.webhookService" $this }}
{{- end }}
{{- if gt (int $values.replicas) 1 }}
---
{{ include "stocktake.budget" (append $this $selector) }}
{{- end }}
{{- end }}
