{{- if (.Values.injector).enabled }}
{{- $this := list $ "injector" }}
# The injector adds its certificate.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: {{ include "stocktake.name" $this }}, labels: {{ include "stocktake.labels" $this | fromYaml | toJson }}}
webhooks:
  - name: pods.injector.stocktake.dev
    {{- include "stocktake.webhook" (append $this "/pods") | nindent 4 }}
    sideEffects: NoneOnDryRun
    # The API server applies this itself, so other pods are admitted while the injector is down.
    objectSelector: {matchLabels: {vault-db-injector: "true"}}
    rules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
{{- if and (include "stocktake.runsPlugin" $) .Values.injector.nri.policy.enabled }}
{{- $name := include "stocktake.name" (list $ "nri") }}
{{- $labels := include "stocktake.labels" (list $ "nri") | fromYaml | toJson }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: {{ $name }}, labels: {{ $labels }}}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ append .Values.injector.nri.policy.exemptNamespaces (include "stocktake.pluginNamespace" $) | toJson }}
  variables:
    - name: guarded
      expression: '["/run/nri/", "/var/run/nri/", "/opt/nri/", "/etc/nri/", "/run/vault-db-injector/", "/var/run/vault-db-injector/"]'
    # Each host path, as /a/b/. The API server refuses one with "..".
    - name: mounted
      expression: >-
        object.spec.?volumes.orValue([]).filter(v, has(v.hostPath))
          .map(v, "/" + v.hostPath.path.split("/").filter(s, s != "" && s != ".").map(s, s + "/").join(""))
  validations:
    # A parent directory exposes the socket too, and so does a read-only mount.
    - expression: '!variables.mounted.exists(m, variables.guarded.exists(g, m.startsWith(g) || g.startsWith(m)))'
      reason: Forbidden
      message: >-
        A hostPath volume holds NRI's socket, its plugins or the injector's cache, which give every pod's credentials.
        Mount a narrower path, or add the namespace to the Stocktake chart's injector.nri.policy.exemptNamespaces.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ $name }}, labels: {{ $labels }}}
spec: {policyName: {{ $name }}, validationActions: [Deny]}
{{- end }}
{{- end }}
