# Short timers, a low cap, and a user as OpenShift would assign one.
jobs:
  maxConcurrent: 2
  pod: {runAsUser: 1000630000, fsGroup: 1000630000}
  cache: {claimName: layers}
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
  extraArgs: [--lease-duration=6s]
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
