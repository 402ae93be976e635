{{- if and .Values.store.enabled (has "store" (include "stocktake.addonsWithWebhook" $ | fromYamlArray)) }}
{{- $this := list $ "store" }}
# The store adds its certificate. The conditions let ordinary objects be written while the store is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: {{ include "stocktake.name" $this }}, labels: {{ include "stocktake.labels" $this | fromYaml | toJson }}}
webhooks:
  - name: guard.store.stocktake.dev
    {{- include "stocktake.webhook" (append $this "/guard") | nindent 4 }}
    sideEffects: None
    matchPolicy: Exact
    rules: [{apiGroups: [garage.rajsingh.info], apiVersions: [v1beta1, v1beta2], resources: [garageclusters, garagenodes], operations: [CREATE, UPDATE]}]
    matchConditions:
      - name: more-than-a-finalizer
        expression: >-
          oldObject == null || object.spec != oldObject.spec || object.metadata.?annotations != oldObject.metadata.?annotations ||
          object.metadata.?labels != oldObject.metadata.?labels || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
      - name: v1beta1-cluster-or-pool-or-prototype
        expression: >-
          request.kind.kind == "GarageCluster" && request.kind.version == "v1beta1" ||
          [object, oldObject].exists(o, o != null && ["backing", "nodeLocalPoolName", "kubernetesNodeName", "poolName", "nodePoolName"].exists(k, k in o.spec)) ||
          ["workload", "pools", "nodePools"].exists(k, k in object.spec.?storage.orValue({})) ||
          ["storage-pool", "node-pool"].exists(k, "garage.rajsingh.info/" + k in object.metadata.?labels.orValue({})) ||
          object.metadata.?annotations.orValue({}).exists(k, k.startsWith("garage.rajsingh.info/v1beta2-"))
{{- include "stocktake.role" (list $ "store" "-conversion" "" (list
  (dict "apiGroups" (list "apiextensions.k8s.io") "resources" (list "customresourcedefinitions") "resourceNames" (list "garageclusters.garage.rajsingh.info") "verbs" (list "get" "patch"))
)) }}
{{- end }}
