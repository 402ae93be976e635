{{- with .Values.caBundle.pem }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "stocktake.metadata" (list $ "ca") | nindent 2 }}
data:
  ca.crt: {{ quote . }}
{{- end }}
