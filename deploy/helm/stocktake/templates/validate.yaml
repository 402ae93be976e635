{{- /* Stops an upgrade that could only fail halfway. Helm renders files in reverse order, so this one comes first. */}}
{{- if not (and .Values.defaultScan .Values.catalog.persistence .Values.matcher) }}
{{- fail "the values lack defaultScan, catalog.persistence or matcher, as they do after --reuse-values from an older chart: use --reset-then-reuse-values instead" }}
{{- end }}

{{- if .Values.nats.enabled }}
{{- $name := include "stocktake.name" (list . "nats") }}
{{- $existing := lookup "apps/v1" "StatefulSet" .Release.Namespace $name }}
{{- if and $existing .Values.nats.persistence.enabled (not $existing.spec.volumeClaimTemplates) }}
{{- /* With --cascade=orphan the new StatefulSet would adopt the old pod, fail to change its volume, and never replace it. */}}
{{- fail (printf `NATS runs without a PVC, and Kubernetes cannot add one to a StatefulSet. Either set nats.persistence.enabled=false, or run

  kubectl delete statefulset --namespace %[1]s %[2]s

and upgrade again. Scanning waits until then, and the events that NATS holds now are lost.` .Release.Namespace $name) }}
{{- end }}
{{- end }}
