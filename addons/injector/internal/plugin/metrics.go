package plugin

import (
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// These are the values of the reason label of the failures metric.
const (
	reasonMalformed = "malformed_annotation"
	reasonFetch     = "fetch_error"
)

var (
	substitutions = promauto.NewCounter(prometheus.CounterOpts{
		Name: "vdbi_nri_substitutions_total",
		Help: "Containers that were given credentials.",
	})

	failures = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "vdbi_nri_unwrap_failures_total",
		Help: "Containers that were refused.",
	}, []string{"reason"})

	substitutionSeconds = promauto.NewHistogram(prometheus.HistogramOpts{
		Name: "vdbi_nri_substitution_seconds",
		Help: "How long the runtime waited for credentials.",
	})
)

func failureReason(err error) string {
	if _, ok := errors.AsType[malformedError](err); ok {
		return reasonMalformed
	}
	return reasonFetch
}

// MetricsHandler returns the handler that serves /metrics. It registers a metric, so it must be called only once.
func (p *Plugin) MetricsHandler() http.Handler {
	// Both series start at zero, so the first failure shows as an increase.
	failures.WithLabelValues(reasonMalformed)
	failures.WithLabelValues(reasonFetch)

	promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name:        "vdbi_nri_connected",
		Help:        "Whether the plugin is registered with its node's runtime.",
		ConstLabels: prometheus.Labels{"node": p.NodeName},
	}, func() float64 {
		if p.connected.Load() {
			return 1
		}
		return 0
	})

	mux := http.NewServeMux()
	mux.Handle("/metrics", promhttp.Handler())
	return mux
}
