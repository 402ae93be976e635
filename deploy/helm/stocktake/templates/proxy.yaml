{{- with .Values.proxy }}
{{- if and .secret (or .http .https .noProxy) }}
{{- fail "proxy.secret is set beside proxy.http, https or noProxy: put them all in the Secret" }}
{{- else if or .http .https }}
apiVersion: v1
kind: Secret
metadata: {{- include "stocktake.metadata" (list $ "proxy") | nindent 2 }}
data:
  HTTP_PROXY: {{ trim .http | b64enc | quote }}
  HTTPS_PROXY: {{ trim .https | b64enc | quote }}
  {{- /* The cluster's Services, and the addresses at which clouds give a pod its identity. */}}
  NO_PROXY: {{ list (trim .noProxy) ".svc,.cluster.local,169.254.0.0/16,fd00:ec2::/32" | compact | join "," | b64enc | quote }}
{{- end }}
{{- end }}
