# Short timers, so that tests do not wait out the defaults.
jobs:
  startTimeout: 8s
  retryAfter: 2s
  retryMax: 4s
watcher:
  extraArgs: [--digest-wait=5s]

pullSecrets:
  fallback: [fallback]
workloadMappings:
  - {type: PodSpecSlice, path: ".spec.stages[*].template.spec.containers", resources: [pipelines.example.test/v1]}
# No test downloads the published vulnerability database.
matcher: {database: {url: ""}}
