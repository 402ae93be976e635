{{/* The hash keeps a-b/c apart from a/b-c. */}}
{{- define "bucket" -}}
{{ printf "%s-%s" .Release.Namespace .Release.Name | replace "." "-" | trunc 50 }}-{{ printf "%s/%s" .Release.Namespace .Release.Name | sha256sum | trunc 8 }}
{{- end }}
