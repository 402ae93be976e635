{{- range $name, $rules := include "stocktake.rules" . | fromYaml }}
{{- $this := list $ $name }}
{{- $account := include "stocktake.name" $this }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
rules:
  # Leader election.
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [stocktake-{{ $name }}], verbs: [get, update]}
  - {apiGroups: [""], resources: [events], verbs: [create, patch]}
  {{- range $rules.local }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $account }}}
subjects: [{kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}]
{{- with $rules.cluster }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $account }}
  labels: {{- include "stocktake.labels" $this | nindent 4 }}
rules:
  {{- range . }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $account }}
  labels: {{- include "stocktake.labels" $this | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $account }}}
subjects: [{kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}]
{{- end }}
{{- end }}
{{- range without .Values.pullSecrets.namespaces "*" }}
{{- $name := include "stocktake.name" (list $ "pull-secrets") }}
{{- $metadata := dict "name" $name "namespace" . "labels" (include "stocktake.labels" (list $ "dispatcher") | fromYaml) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{ toJson $metadata }}
rules: [{{ include "stocktake.pullRule" $ }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects: [{kind: ServiceAccount, name: {{ include "stocktake.name" (list $ "dispatcher") }}, namespace: {{ quote $.Release.Namespace }}}]
{{- end }}
---
# Scan Jobs run as accounts with no rights in the cluster.
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "stocktake.metadata" (list $ "job") | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "stocktake.metadata" (list $ "job-identity") | nindent 2 }}
  {{- with .Values.workloadIdentity.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
automountServiceAccountToken: false
