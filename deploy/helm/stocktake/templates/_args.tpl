{{/* Each service's own flags, as a YAML list. Each takes $. */}}

{{- define "stocktake.args.watcher" -}}
- --default-platform={{ .Values.defaultPlatform }}
{{- end }}

{{- define "stocktake.args.scheduler" -}}
{{- end }}

{{- define "stocktake.args.dispatcher" -}}
{{- $pod := dict "serviceAccountName" (include "stocktake.name" (list . "job"))
  "imagePullSecrets" .Values.global.imagePullSecrets "imagePullPolicy" .Values.image.pullPolicy -}}
- --scanner-image={{ include "stocktake.image" (list . "scanner") }}
- --transfer-image={{ include "stocktake.image" (list . "transfer") }}
- --max-jobs={{ int .Values.jobs.maxConcurrent }}
- --job-history={{ int .Values.jobs.history }}
- --job-timeout={{ .Values.jobs.timeout }}
- --job-start-timeout={{ .Values.jobs.startTimeout }}
- {{ printf "--job-pod=%s" (merge $pod .Values.jobs.pod | toJson) | replace "$" "$$" | quote }}
- {{ printf "--registries=%s" (toJson .Values.registries) | quote }}
{{- with include "stocktake.caBundle" . }}
- --ca-bundle={{ . }}
{{- end }}
{{- end }}

{{- define "stocktake.args.aggregator" -}}
- --retry-after={{ .Values.jobs.retryAfter }}
- --retry-max={{ .Values.jobs.retryMax }}
{{- end }}
