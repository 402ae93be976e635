rule_files: [rules.json]
tests:
  - interval: 1m
    input_series:
      - {series: 'leader_election_master_status{namespace="stocktake",name="stocktake-watcher",pod="a"}', values: 1x10 0x110}
      - {series: 'leader_election_master_status{namespace="stocktake",name="stocktake-watcher",pod="b"}', values: 0x10 1x110}
      - {series: 'leader_election_master_status{namespace="stocktake",name="stocktake-scheduler"}', values: 1x120}
      - {series: 'leader_election_master_status{namespace="stocktake",name="stocktake-dispatcher"}', values: 1x120}
      - {series: 'leader_election_master_status{namespace="stocktake",name="stocktake-aggregator"}', values: 1x120}
      - {series: 'leader_election_master_status{namespace="stocktake",name="stocktake-aggregator-1"}', values: 1x10 stale}
      - {series: 'leader_election_master_status{namespace="other",name="stocktake-aggregator-1"}', values: 1x120}
      - {series: 'stocktake_bus_live{pod="a"}', values: 1x10 0x110}
      - {series: 'stocktake_bus_lag_messages{pod="b"}', values: 0x10 2000x110}
      - {series: 'stocktake_scan_ready{scan_namespace="prod",scan="typo",reason="InvalidSpec"}', values: 0x120}
      - {series: 'stocktake_scan_ready{scan_namespace="prod",scan="busy",reason="Scanning"}', values: 0x120}
      - {series: 'stocktake_scan_failing_images{scan_namespace="prod",scan="web",reason="NotFound"}', values: 2x120}
      - {series: stocktake_images_queued, values: 7x120}
      - {series: stocktake_jobs_created_total, values: 0+1x30 30x90}
    alert_rule_test:
      - {eval_time: 10m, alertname: StocktakeStageDown}
      - {eval_time: 10m, alertname: StocktakeNATSUnreachable}
      - {eval_time: 10m, alertname: StocktakeBusLagging}
      - {eval_time: 10m, alertname: StocktakeScanBlocked}
      - {eval_time: 30m, alertname: StocktakeImagesFailing}
      - {eval_time: 60m, alertname: StocktakeQueueStuck}
      - eval_time: 20m
        alertname: StocktakeStageDown
        exp_alerts:
          - exp_labels: {severity: critical, stage: stocktake-aggregator-1}
            exp_annotations: {summary: stocktake-aggregator-1 has no leader.}
      - eval_time: 20m
        alertname: StocktakeNATSUnreachable
        exp_alerts:
          - exp_labels: {severity: critical, pod: a}
            exp_annotations: {summary: a cannot follow the NATS stream.}
      - eval_time: 30m
        alertname: StocktakeBusLagging
        exp_alerts:
          - exp_labels: {severity: warning, pod: b}
            exp_annotations: {summary: b is 2000 messages behind.}
      - eval_time: 20m
        alertname: StocktakeScanBlocked
        exp_alerts:
          - exp_labels: {severity: warning, scan_namespace: prod, scan: typo, reason: InvalidSpec}
            exp_annotations: {summary: "prod/typo scans nothing: InvalidSpec."}
      - eval_time: 70m
        alertname: StocktakeImagesFailing
        exp_alerts:
          - exp_labels: {severity: warning, scan_namespace: prod, scan: web, reason: NotFound}
            exp_annotations: {summary: 2 images of prod/web fail with NotFound.}
      - eval_time: 100m
        alertname: StocktakeQueueStuck
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "7 images are due, and no Job has started for an hour."}
  - interval: 1m
    input_series:
      - {series: 'vdbi_nri_pods{node="served",pod="a"}', values: 2x30}
      - {series: 'vdbi_nri_connected{node="served",pod="b"}', values: 1x30}
      - {series: 'vdbi_nri_pods{node="lost",pod="a"}', values: 3x30}
      - {series: 'vdbi_nri_connected{node="lost",pod="c"}', values: 1x10 stale}
      - {series: 'vdbi_nri_pods{node="no-socket",pod="a"}', values: _x10 1x20}
      - {series: 'vdbi_nri_connected{node="no-socket",pod="d"}', values: 0x30}
      - {series: 'vdbi_nri_unwrap_failures_total{reason="fetch_error"}', values: 0x10 1+1x20}
      - {series: 'vdbi_revocations_total{result="failure"}', values: 0x10 1+1x20}
    alert_rule_test:
      - {eval_time: 9m, alertname: NRIPluginMissingOnNode}
      - {eval_time: 15m, alertname: NRICredentialsRefused}
      - {eval_time: 15m, alertname: VaultLeasesNotKept}
      - eval_time: 15m
        alertname: NRIPluginMissingOnNode
        exp_alerts:
          - exp_labels: {severity: critical, node: lost}
            exp_annotations: {summary: "3 pods on lost need credentials, and it has no NRI plugin."}
          - exp_labels: {severity: critical, node: no-socket}
            exp_annotations: {summary: "1 pods on no-socket need credentials, and it has no NRI plugin."}
      - eval_time: 25m
        alertname: NRICredentialsRefused
        exp_alerts:
          - exp_labels: {severity: warning, reason: fetch_error}
            exp_annotations: {summary: "Containers are kept from starting by fetch_error. Their pods' events say why."}
      - eval_time: 25m
        alertname: VaultLeasesNotKept
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The injector fails to renew or revoke leases. Its log says why.}
  - interval: 1m
    input_series:
      # The catalog restarts at 20m, and the vulnerabilities are fixed at 40m.
      - {series: 'stocktake_vulnerabilities_known_exploited{workload_namespace="shop",pod="a"}', values: 0x9 2x9 stale}
      - {series: 'stocktake_vulnerabilities_known_exploited{workload_namespace="shop",pod="b"}', values: _x23 2x16 0x30}
      - {series: 'stocktake_vulnerabilities_known_exploited{workload_namespace="clean"}', values: 0x90}
      - {series: 'stocktake_vulnerability_database{namespace="ages",state="current"}', values: 1x9 0x80}
      - {series: 'stocktake_vulnerability_database{namespace="ages",state="stale"}', values: 0x9 1x80}
      - {series: 'stocktake_vulnerability_database{namespace="air-gap",state="missing"}', values: 1x90}
      - {series: 'stocktake_vulnerability_database{namespace="healthy",state="current"}', values: 1x90}
      - {series: 'stocktake_vulnerability_database{namespace="healthy",state="stale"}', values: 0x90}
      - {series: 'stocktake_vulnerability_database{namespace="no-matcher",state="off"}', values: 1x90}
      - {series: 'stocktake_sboms_unmatched{namespace="stuck"}', values: 3x90}
      - {series: 'stocktake_sboms_unmatched{namespace="healthy"}', values: 5000x10 0x80}
    alert_rule_test:
      - {eval_time: 9m, alertname: StocktakeKnownExploitedVulnerability}
      - {eval_time: 55m, alertname: StocktakeKnownExploitedVulnerability}
      - {eval_time: 50m, alertname: StocktakeVulnerabilityDatabaseNotCurrent}
      - {eval_time: 50m, alertname: StocktakeMatchingStuck}
      - eval_time: 22m
        alertname: StocktakeKnownExploitedVulnerability
        exp_alerts:
          - exp_labels: {severity: critical, workload_namespace: shop}
            exp_annotations: {summary: "2 known exploited vulnerabilities affect shop. Run kubectl sbom vulns --kev -n shop."}
      - eval_time: 80m
        alertname: StocktakeVulnerabilityDatabaseNotCurrent
        exp_alerts:
          - exp_labels: {severity: warning, namespace: ages, state: stale}
            exp_annotations: {summary: "The vulnerability database is in the state stale, so no advisory can be ruled out. Run kubectl sbom db status."}
          - exp_labels: {severity: warning, namespace: air-gap, state: missing}
            exp_annotations: {summary: "The vulnerability database is in the state missing, so no advisory can be ruled out. Run kubectl sbom db status."}
      - eval_time: 80m
        alertname: StocktakeMatchingStuck
        exp_alerts:
          - exp_labels: {severity: warning, namespace: stuck}
            exp_annotations: {summary: "3 SBOMs have not been matched for an hour. Run kubectl sbom vulns to see why."}
