# Short timers.
jobs:
  startTimeout: 8s
  retryAfter: 2s
  retryMax: 4s
watcher:
  extraArgs: [--digest-wait=5s]
