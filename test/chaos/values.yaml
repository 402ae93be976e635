jobs: {maxConcurrent: 4, retryAfter: 2s, retryMax: 4s}
# No test downloads the published vulnerability database.
matcher: {database: {url: ""}}
