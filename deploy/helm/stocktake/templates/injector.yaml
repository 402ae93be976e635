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
  {{- $paths := $.Files.Get "files/injector-host-paths.yaml" | fromYaml }}
  variables:
    - name: guarded
      expression: {{ include "stocktake.celDirectories" $paths.guarded | quote }}
    # These are guarded even inside an allowed directory.
    - name: extra
      expression: {{ .Values.injector.nri.policy.extraPaths | default list | include "stocktake.celDirectories" | quote }}
    - name: allowed
      expression: {{ include "stocktake.celDirectories" $paths.allowed | quote }}
    # Each host path, as /a/b/, with the link /var/run resolved. The API server refuses a path with "..".
    - name: mounted
      expression: >-
        object.spec.?volumes.orValue([]).filter(v, has(v.hostPath))
          .map(v, "/" + v.hostPath.path.split("/").filter(s, s != "" && s != ".").map(s, s + "/").join(""))
          .map(m, m.startsWith("/var/run/") ? m.substring(4) : m)
  validations:
    # A parent directory exposes a socket too, and so does a read-only mount.
    - expression: >-
        variables.mounted.all(m, variables.allowed.exists(a, m.startsWith(a)) ||
          !variables.guarded.exists(g, m.startsWith(g) || g.startsWith(m))) &&
        !variables.mounted.exists(m, variables.extra.exists(g, m.startsWith(g) || g.startsWith(m)))
      reason: Forbidden
      message: >-
        A hostPath volume exposes NRI, the container runtime, the kubelet, /proc or the injector's cache, which give
        access to other pods' credentials.
        Mount a narrower path, or add the namespace to the Stocktake chart's injector.nri.policy.exemptNamespaces.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: {{ $name }}, labels: {{ $labels }}}
spec: {policyName: {{ $name }}, validationActions: [Deny]}
{{- end }}
{{- end }}
