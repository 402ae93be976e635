# Short timers.
jobs:
  startTimeout: 45s
  retryAfter: 5s
  retryMax: 20s
watcher:
  extraArgs: [--lease-duration=6s]
scheduler:
  extraArgs: [--lease-duration=6s]
dispatcher:
  extraArgs: [--lease-duration=6s]
aggregator:
  extraArgs: [--lease-duration=6s]
