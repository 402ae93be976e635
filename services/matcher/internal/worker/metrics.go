package worker

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var (
	matchSeconds = promauto.NewHistogram(prometheus.HistogramOpts{
		Name:    "stocktake_matcher_match_duration_seconds",
		Help:    "The time to match one SBOM.",
		Buckets: prometheus.ExponentialBuckets(0.01, 4, 8),
	})
	matchErrors = promauto.NewCounter(prometheus.CounterOpts{
		Name: "stocktake_matcher_match_errors_total",
		Help: "SBOMs that could not be matched, wholly or in part.",
	})
)
