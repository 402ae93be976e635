- name: stocktake-injector
  rules:
    # A plugin that is missing has no series at all, so this cannot compare one with zero.
    - alert: NRIPluginMissingOnNode
      expr: max by (node) (vdbi_nri_pods) > 0 unless on (node) vdbi_nri_connected == 1
      for: 1m
      labels: {severity: critical}
      annotations: {summary: "{{ $value }} pods on {{ $labels.node }} need credentials, and it has no NRI plugin."}
    - alert: NRICredentialsRefused
      expr: sum by (reason) (increase(vdbi_nri_unwrap_failures_total[5m])) > 0
      for: 10m
      labels: {severity: warning}
      annotations: {summary: "Containers are kept from starting by {{ $labels.reason }}. Their pods' events say why."}
    - alert: VaultLeasesNotKept
      expr: sum(increase(vdbi_renewals_total{result="failure"}[5m])) > 0 or sum(increase(vdbi_revocations_total{result="failure"}[5m])) > 0
      for: 10m
      labels: {severity: warning}
      annotations: {summary: "The injector fails to renew or revoke leases. Its log says why."}
