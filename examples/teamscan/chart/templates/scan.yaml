apiVersion: kusari.dev/v1alpha1
kind: NamespaceScan
metadata:
  name: {{ quote .Release.Name }}
spec:
  suspend: {{ eq (.Values.global).gracefullyPaused "true" }}
  target:
    namespaces: [{{ quote .Release.Namespace }}]
    excludeImages: {{ toJson .Values.excludeImages }}
  schedule: {cron: {{ toJson .Values.schedule }}}
  scanFormat: {{ toJson .Values.format }}
  output:
    type: s3
    secretsFrom: ScanNamespace
    consumerSecretName: {{ .Release.Name }}-reader
    s3: {bucket: {{ include "bucket" . | quote }}, region: garage, credentialsSecretName: {{ .Release.Name }}-writer}
---
# The binder gives each Deployment with this label the bucket's address, the read-only key
# and access to the scan's events.
apiVersion: servicebinding.io/v1
kind: ServiceBinding
metadata:
  name: {{ quote .Release.Name }}
spec:
  service: {apiVersion: kusari.dev/v1alpha1, kind: NamespaceScan, name: {{ quote .Release.Name }}}
  workload:
    apiVersion: apps/v1
    kind: Deployment
    selector: {matchLabels: {stocktake.dev/team-scan: {{ quote .Release.Name }}}}
