# The bucket and its SBOMs are kept when the TeamScan is deleted.
# A new TeamScan with the same name adopts them.
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageBucket
metadata:
  name: {{ quote .Release.Name }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  clusterRef: {{ toJson .Values.store }}
  globalAlias: {{ include "bucket" . | quote }}
  quotas: {maxSize: {{ quote .Values.quota }}}
  deletionPolicy: Retain
{{- range list "writer" "reader" }}
---
apiVersion: garage.rajsingh.info/v1beta1
kind: GarageKey
metadata:
  name: {{ $.Release.Name }}-{{ . }}
spec:
  clusterRef: {{ toJson $.Values.store }}
  bucketPermissions: [{bucketRef: {name: {{ quote $.Release.Name }}}, read: true, write: {{ eq . "writer" }}}]
{{- end }}
