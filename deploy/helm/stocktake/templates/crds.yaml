{{- /* Helm never upgrades what is in a chart's crds folder, so these are templates. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "files/crds/*.yaml" }}
{{ $.Files.Get $path }}
{{- end }}
{{- range $addon := include "stocktake.addons" . | fromYamlArray }}
{{- range $path, $_ := $.Files.Glob (printf "files/addons/%s/*.yaml" $addon) }}
{{- $crd := $.Files.Get $path | trim }}
{{- if not (hasSuffix "_garageclusters.yaml" $path) }}
{{ $crd }}
{{- else }}
{{- /* Without the webhook only the storage version is served. Keep `conversion`, or an upgrade would leave a caBundle with no webhook. */}}
{{- $converted := has $addon (include "stocktake.addonsWithWebhook" $ | fromYamlArray) }}
{{ replace "served: true\n    storage: false" (printf "served: %t\n    storage: false" $converted) $crd }}
  # The store adds its certificate.
  conversion:
    strategy: Webhook
    webhook:
      conversionReviewVersions: [v1]
      clientConfig: {service: {name: {{ include "stocktake.name" (list $ "store") }}, namespace: {{ quote $.Release.Namespace }}, path: /convert}}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
