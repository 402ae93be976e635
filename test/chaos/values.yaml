jobs: {maxConcurrent: 4, retryAfter: 2s, retryMax: 4s}
