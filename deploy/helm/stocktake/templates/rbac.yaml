{{/* A role and its binding. Takes (list $ COMPONENT SUFFIX NAMESPACE RULES); with no namespace they are the cluster's. */}}
{{- define "stocktake.role" }}
{{- $ := first . }}
{{- $account := include "stocktake.name" (slice . 0 2) }}
{{- $metadata := dict "name" (print $account (index . 2)) "labels" (include "stocktake.labels" (slice . 0 2) | fromYaml) }}
{{- $kind := "ClusterRole" }}
{{- with index . 3 }}
{{- $kind = "Role" }}
{{- $_ := set $metadata "namespace" . }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{ toJson $metadata }}
rules:
  {{- range last . }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{ toJson $metadata }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }}}
subjects: [{kind: ServiceAccount, name: {{ $account }}, namespace: {{ quote $.Release.Namespace }}}]
{{- end }}

{{- range $name, $rules := include "stocktake.rules" . | fromYaml }}
{{- $values := get $.Values $name | default dict }}
{{- $leases := list (printf "stocktake-%s" $name) }}
{{- range untilStep 1 (int ($values.shards | default 1)) 1 }}
{{- $leases = append $leases (printf "stocktake-%s-%d" $name .) }}
{{- end }}
{{- $election := ternary list (include "stocktake.electionRules" $leases | fromYamlArray) (has $name (list "catalog" "matcher")) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "stocktake.metadata" (list $ $name) | nindent 2 }}
  {{- with $values.serviceAccountAnnotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- include "stocktake.role" (list $ $name "" $.Release.Namespace (concat $election ($rules.local | default list))) }}
{{- if and $rules.watched $.Values.watchNamespaces }}
{{- range append $.Values.watchNamespaces $.Release.Namespace | uniq }}
{{- include "stocktake.role" (list $ $name "-watched" . $rules.watched) }}
{{- end }}
{{- else if $rules.watched }}
{{- include "stocktake.role" (list $ $name "" "" (concat $rules.watched ($rules.cluster | default list))) }}
{{- end }}
{{- end }}

{{- range without .Values.pullSecrets.namespaces "*" }}
{{- include "stocktake.role" (list $ "dispatcher" "-secrets" . (list (include "stocktake.pullRule" $ | fromYaml))) }}
{{- end }}
{{- if .Values.catalog.enabled }}
{{- range without .Values.catalog.secretNamespaces "*" }}
{{- include "stocktake.role" (list $ "catalog" "-secrets" . (list (include "stocktake.outputRule" $ | fromYaml))) }}
{{- end }}
{{- end }}

{{- if and .Values.catalog.enabled .Values.catalog.expose.enabled }}
{{- $tokenReviews := dict "apiGroups" (list "authentication.k8s.io") "resources" (list "tokenreviews") "verbs" (list "create") }}
{{- $accessReviews := dict "apiGroups" (list "authorization.k8s.io") "resources" (list "subjectaccessreviews") "verbs" (list "create") }}
{{- include "stocktake.role" (list $ "catalog" "-reviews" "" (list $tokenReviews $accessReviews)) }}
{{- end }}

{{- with .Values.heartbeatReaders }}
{{- $this := list $ "heartbeat" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: {{ include "stocktake.heartbeatLeases" $ }}, verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- include "stocktake.metadata" $this | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ include "stocktake.name" $this }}}
subjects: {{ toJson . }}
{{- end }}

{{- if .Values.nats.enabled }}
---
# Only the init container of NATS has this account's token.
apiVersion: v1
kind: ServiceAccount
metadata: {{- include "stocktake.metadata" (list $ "nats") | nindent 2 }}
automountServiceAccountToken: false
{{- include "stocktake.role" (list $ "nats" "" $.Release.Namespace (include "stocktake.natsRules" $ | fromYamlArray)) }}
{{- end }}
---
# Scan Jobs run as accounts with no permissions in the cluster. The first account is also the owner of every Job.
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
