{{/* Each service's own flags, as a YAML list. Each takes $. */}}

{{/* Takes (list NAME VALUE). Kubelet would expand $(VARIABLE). */}}
{{- define "stocktake.jsonFlag" -}}
{{ printf "--%s=%s" (first .) (last . | toJson) | replace "$" "$$" | quote }}
{{- end }}

{{/* The flags with which a component connects to NATS. Takes (list $ COMPONENT). */}}
{{- define "stocktake.args.nats" -}}
{{- $ := first . -}}
- --nats-url={{ include "stocktake.natsURL" $ }}
- --nats-prefix={{ $.Values.nats.prefix }}
{{- if $.Values.nats.enabled }}
- --nats-user={{ last . }}
- --nats-password-file=/etc/stocktake/nats/password
- --nats-ca-file=/etc/stocktake/nats/ca.crt
{{- else if include "stocktake.natsSecrets" . | fromYamlArray }}
- --nats-credentials-file=/etc/stocktake/nats/nats.creds
{{- end }}
{{- end }}

{{- define "stocktake.args.watcher" -}}
- --default-platform={{ .Values.defaultPlatform }}
- {{ include "stocktake.jsonFlag" (list "workload-mappings" .Values.workloadMappings) }}
- {{ include "stocktake.jsonFlag" (list "default-scan" (include "stocktake.defaultScan" . | fromYaml)) }}
- --history={{ .Values.catalog.enabled }}
- {{ printf "--owner-keys=%s" (join "," .Values.ownerKeys) | quote }}
{{- with include "stocktake.catalogPVC" . | fromYaml }}
{{- /* Helm adds these to what it creates, and refuses to upgrade an object without them. */}}
{{- $_ := merge .metadata.annotations (dict "meta.helm.sh/release-name" $.Release.Name "meta.helm.sh/release-namespace" $.Release.Namespace) }}
- {{ include "stocktake.jsonFlag" (list "catalog-pvc" .) }}
{{- end }}
{{- if .Values.tenancy.enabled }}
{{- $tenancy := dict "enabled" true "fallbackSecrets" .Values.pullSecrets.fallback "identityAccount" (include "stocktake.name" (list . "job-identity")) }}
- {{ include "stocktake.jsonFlag" (list "tenancy" $tenancy) }}
{{- end }}
{{- end }}

{{- define "stocktake.args.scheduler" -}}
{{- end }}

{{- define "stocktake.args.dispatcher" -}}
{{- $pod := dict "serviceAccountName" (include "stocktake.name" (list . "job"))
  "imagePullSecrets" .Values.global.imagePullSecrets "imagePullPolicy" .Values.image.pullPolicy -}}
{{- $identity := dict "serviceAccountName" (include "stocktake.name" (list . "job-identity")) "clouds" .Values.workloadIdentity.clouds -}}
- --scanner-image={{ include "stocktake.image" (list . "scanner") }}
- --transfer-image={{ include "stocktake.image" (list . "transfer") }}
- --max-jobs={{ int .Values.jobs.maxConcurrent }}
- --job-history={{ int .Values.jobs.history }}
- --job-timeout={{ .Values.jobs.timeout }}
- --job-start-timeout={{ .Values.jobs.startTimeout }}
- --job-max-memory={{ .Values.jobs.maxMemory }}
- --job-scratch={{ .Values.jobs.scratch }}
{{- if .Values.jobs.cache.claimName }}
- {{ include "stocktake.jsonFlag" (list "job-cache" .Values.jobs.cache) }}
{{- end }}
- {{ include "stocktake.jsonFlag" (list "job-pod" (merge $pod .Values.jobs.pod)) }}
- {{ include "stocktake.jsonFlag" (list "registries" .Values.registries) }}
- {{ include "stocktake.jsonFlag" (list "workload-identity" $identity) }}
- --secret-namespaces={{ include "stocktake.secretNamespaces" . | fromJsonArray | join "," }}
- --fallback-pull-secrets={{ join "," .Values.pullSecrets.fallback }}
{{- if .Values.catalog.enabled }}
- --catalog-url={{ include "stocktake.uploadURL" . }}
- --catalog-secret={{ include "stocktake.name" (list . "catalog-upload") }}
{{- end }}
{{- if include "stocktake.matcher" . }}
- --matcher-secret={{ include "stocktake.name" (list . "matcher") }}
{{- end }}
{{- if and (.Values.injector).enabled .Values.injector.nri.enabled }}
- --injector
{{- end }}
{{- with .Values.proxy }}
{{- if .secret }}
- {{ include "stocktake.jsonFlag" (list "proxy" (dict "secret" .secret)) }}
{{- else if or .http .https }}
{{- $open := not (contains "@" (cat .http .https)) }}
- {{ include "stocktake.jsonFlag" (list "proxy" (dict "secret" (include "stocktake.name" (list $ "proxy")) "open" $open)) }}
{{- end }}
{{- end }}
{{- with include "stocktake.caBundle" . }}
- --ca-bundle={{ . }}
{{- end }}
{{- end }}

{{- define "stocktake.args.aggregator" -}}
- --scanner-image={{ include "stocktake.image" (list . "scanner") }}
- --retry-after={{ .Values.jobs.retryAfter }}
- --retry-max={{ .Values.jobs.retryMax }}
{{- end }}

{{- define "stocktake.args.store" -}}
- {{ include "stocktake.jsonFlag" (list "garage" .Values.store.garage) }}
{{- if (.Values.store.cosi).enabled }}
{{- if .Values.watchNamespaces }}{{ fail "COSI's Buckets are cluster-scoped, so store.cosi.enabled cannot run with watchNamespaces: remove one" }}{{ end }}
- --enable-cosi
{{- end }}
{{- end }}

{{- define "stocktake.args.binder" -}}
{{- if .Values.tenancy.enabled -}}
- --tenancy
- --identity-account={{ include "stocktake.name" (list . "job-identity") }}
{{ end -}}
- --nats-url={{ include "stocktake.natsURL" . }}
- --nats-prefix={{ .Values.nats.prefix }}
{{- if .Values.nats.enabled }}
- --nats-user=binder
- --nats-password-file=/etc/stocktake/nats/password
- --nats-ca-file=/etc/stocktake/nats/ca.crt
{{- end }}
{{- end }}

{{- define "stocktake.args.injector" -}}
- --nri={{ .Values.injector.nri.enabled }}
- --default-engine={{ .Values.injector.vault.defaultEngine }}
{{ include "stocktake.args.vault" . }}
{{- end }}

{{- define "stocktake.args.composer" -}}
{{- if .Values.watchNamespaces }}{{ fail "the composer makes cluster-wide objects, so it cannot run with watchNamespaces: remove one" }}{{ end -}}
- {{ printf "--plain-http=%s" (join "," .Values.registries.plainHTTP) | quote }}
- {{ printf "--otlp-endpoint=%s" .Values.tracing.endpoint | quote }}
{{- end }}
