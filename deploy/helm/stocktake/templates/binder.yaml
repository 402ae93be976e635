{{- if .Values.binder.enabled }}
{{- $this := list $ "binder" }}
{{- $name := include "stocktake.name" $this }}
{{- $labels := include "stocktake.labels" $this | fromYaml }}
# The binder adds its certificate.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: {{ $name }}, labels: {{ toJson $labels }}}
webhooks:
  - name: author.binder.stocktake.dev
    {{- include "stocktake.webhook" (append $this "/author") | nindent 4 }}
    sideEffects: None
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [apps.openshift.io], apiVersions: [v1alpha1], resources: [servicebindingrequests], operations: [CREATE, UPDATE]}
      - {apiGroups: [servicebinding.io], apiVersions: [v1], resources: [servicebindings], operations: [CREATE, UPDATE]}
    # This lets a finalizer be removed while the binder is down.
    matchConditions:
      - name: new-spec-or-annotations
        expression: oldObject == null || object.spec != oldObject.spec || object.metadata.?annotations != oldObject.metadata.?annotations
{{- include "stocktake.role" (list $ "binder" "-cluster" "" (list
  (dict "apiGroups" (list "servicebinding.io") "resources" (list "clusterworkloadresourcemappings") "verbs" (list "list" "watch"))
  (dict "apiGroups" (list "authorization.k8s.io") "resources" (list "subjectaccessreviews") "verbs" (list "create"))
)) }}
---
# The kinds of service and workload that the binder supports by default.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}-kinds, labels: {{ merge (dict "servicebinding.io/controller" "true") $labels | toJson }}}
rules:
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets, replicasets], verbs: [get, list, watch, update]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, watch, update]}
  - {apiGroups: [apps.openshift.io], resources: [deploymentconfigs], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [configmaps, services], verbs: [get, list, watch]}
  - {apiGroups: [kusari.dev], resources: [namespacescans], verbs: [get, list, watch]}
  - {apiGroups: [garage.rajsingh.info], resources: [garagekeys], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}-aggregate, labels: {{ toJson $labels }}}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {servicebinding.io/controller: "true"}}]
{{- range $namespace := include "stocktake.watchedNamespaces" $ | fromJsonArray }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ ternary "ClusterRoleBinding" "RoleBinding" (empty $namespace) }}
metadata: {name: {{ $name }}-aggregate, {{ with $namespace }}namespace: {{ quote . }}, {{ end }}labels: {{ toJson $labels }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}-aggregate}
subjects: [{kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}]
{{- end }}
{{- /* A binding does nothing that its author could not, so the built-in roles may manage bindings. */}}
{{- range $role, $verbs := dict "view" (list "get" "list" "watch") "edit" (list "create" "update" "patch" "delete") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: {{ $name }}-{{ $role }}, labels: {{ merge (dict (print "rbac.authorization.k8s.io/aggregate-to-" $role) "true") $labels | toJson }}}
rules:
  - {apiGroups: [apps.openshift.io], resources: [servicebindingrequests], verbs: {{ toJson $verbs }}}
  - {apiGroups: [servicebinding.io], resources: [servicebindings], verbs: {{ toJson $verbs }}}
{{- end }}
{{- end }}
