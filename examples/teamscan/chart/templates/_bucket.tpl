{{/* Without the hash, the TeamScans a-b/c and a/b-c would get the same bucket name. */}}
{{- define "bucket" -}}
{{ printf "%s-%s" .Release.Namespace .Release.Name | replace "." "-" | trunc 50 }}-{{ printf "%s/%s" .Release.Namespace .Release.Name | sha256sum | trunc 8 }}
{{- end }}
