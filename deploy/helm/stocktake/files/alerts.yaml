- name: stocktake
  rules:
    - alert: StocktakeNATSUnreachable
      expr: stocktake_bus_live == 0
      for: 5m
      labels: {severity: critical}
      annotations: {summary: "{{ $labels.pod }} cannot follow the NATS stream."}
    - alert: StocktakeBusLagging
      expr: stocktake_bus_lag_messages > 1000
      for: 10m
      labels: {severity: warning}
      annotations: {summary: "{{ $labels.pod }} is {{ $value }} messages behind."}
    - alert: StocktakeScanBlocked
      expr: max by (scan_namespace, scan, reason) (stocktake_scan_ready{reason=~"InvalidSpec|BuildFailed|RBACInsufficient|Stale"}) == 0
      for: 15m
      labels: {severity: warning}
      annotations: {summary: "{{ $labels.scan_namespace }}/{{ $labels.scan }} scans nothing: {{ $labels.reason }}."}
    - alert: StocktakeImagesFailing
      expr: max by (scan_namespace, scan, reason) (stocktake_scan_failing_images) > 0
      for: 1h
      labels: {severity: warning}
      annotations: {summary: "{{ $value }} images of {{ $labels.scan_namespace }}/{{ $labels.scan }} fail with {{ $labels.reason }}."}
    - alert: StocktakeQueueStuck
      expr: sum by (namespace) (stocktake_images_queued) > 0 and sum by (namespace) (increase(stocktake_jobs_created_total[45m])) == 0
      for: 15m
      labels: {severity: warning}
      annotations: {summary: "{{ $value }} images are due, and no Job has started for an hour."}
    - alert: StocktakeKnownExploitedVulnerability
      expr: max by (workload_namespace) (stocktake_vulnerabilities_known_exploited) > 0
      for: 5m
      # It outlasts a restart of the catalog.
      keep_firing_for: 10m
      labels: {severity: critical}
      annotations: {summary: "{{ $value }} known exploited vulnerabilities affect {{ $labels.workload_namespace }}. Run kubectl sbom vulns --kev -n {{ $labels.workload_namespace }}."}
    - alert: StocktakeVulnerabilityDatabaseNotCurrent
      expr: max by (namespace, state) (stocktake_vulnerability_database{state=~"missing|stale|sample"}) == 1
      for: 1h
      labels: {severity: warning}
      annotations: {summary: "The vulnerability database is in the state {{ $labels.state }}, so no advisory can be ruled out. Run kubectl sbom db status."}
    - alert: StocktakeMatchingStuck
      expr: max by (namespace) (stocktake_sboms_unmatched) > 0
      for: 1h
      labels: {severity: warning}
      annotations: {summary: "{{ $value }} SBOMs have not been matched for an hour. Run kubectl sbom vulns to see why."}
