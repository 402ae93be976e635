# Short timers, a low limit on concurrent Jobs, and a user ID like those that OpenShift assigns.
jobs:
  maxConcurrent: 2
  pod: {runAsUser: 1000630000, fsGroup: 1000630000}
  startTimeout: 25s
  retryAfter: 5s
  retryMax: 20s
watcher:
  extraArgs: [--lease-duration=6s, --digest-wait=15s]
scheduler:
  extraArgs: [--lease-duration=6s]
dispatcher:
  extraArgs: [--lease-duration=6s]
aggregator:
  # Four serial steps wait for a status to go stale. This is still over three times the lease.
  extraArgs: [--lease-duration=6s, --stale-after=20s]
store:
  enabled: true
  extraArgs: [--lease-duration=6s, --poll=5s, --retry=1s]
binder:
  enabled: true
  extraArgs: [--lease-duration=6s, --retry=2s]
injector:
  enabled: true
  extraArgs: [--lease-duration=6s]
composer:
  enabled: true
  extraArgs: [--lease-duration=6s, --retry=2s]
matcher:
  database: {url: ""}
