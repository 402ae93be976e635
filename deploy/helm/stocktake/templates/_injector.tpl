{{/* What the injector and its node plugin share. Each takes $, unless it says otherwise. */}}

{{- define "stocktake.runsPlugin" -}}
{{- if and (.Values.injector).enabled (or .Values.injector.nri.enabled .Values.injector.nri.keepPlugin) }}true{{ end -}}
{{- end }}

{{- define "stocktake.pluginNamespace" -}}
{{ .Values.injector.nri.namespace | default (printf "%s-nri" (trunc 59 .Release.Namespace)) }}
{{- end }}

{{- define "stocktake.args.vault" -}}
{{- with .Values.injector.vault -}}
- {{ required "injector.enabled is true, so set injector.vault.address" .address | printf "--vault-address=%s" | quote }}
- --vault-namespace={{ .namespace }}
- --vault-auth-path={{ .authPath }}
- --vault-role={{ .role }}
- --vault-token-file=/etc/stocktake/vault/token
- --vault-token-role={{ .tokenRole }}
- --vault-record-mount={{ .recordMount }}
- --vault-record-prefix={{ $.Release.Namespace }}
{{- end }}
{{- end }}

{{- define "stocktake.vaultVolume" -}}
{name: vault, projected: {sources: [{serviceAccountToken: {path: token{{ with .Values.injector.vault.audience }}, audience: {{ quote . }}{{ end }}}}]}}
{{- end }}

{{/* Takes a list of host paths, and returns a CEL list of them as /a/b/, with the link /var/run resolved. */}}
{{- define "stocktake.celDirectories" -}}
{{- $directories := list }}
{{- range . }}
{{- $directory := printf "%s/" (clean . | trimSuffix "/") }}
{{- $directories = append $directories (regexReplaceAll "^/var/run/" $directory "/run/") }}
{{- end }}
{{- toJson $directories }}
{{- end }}
