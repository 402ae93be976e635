package plugin

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// The specification's reasons for a failure.
const (
	reasonMalformed = "malformed_annotation"
	reasonFetch     = "fetch_error"
)

var (
	substitutions = promauto.NewCounter(prometheus.CounterOpts{Name: "vdbi_nri_substitutions_total", Help: "Containers that were given credentials."})
	failures      = promauto.NewCounterVec(prometheus.CounterOpts{Name: "vdbi_nri_unwrap_failures_total", Help: "Containers that were refused."}, []string{"reason"})
	duration      = promauto.NewHistogram(prometheus.HistogramOpts{Name: "vdbi_nri_substitution_seconds", Help: "How long the runtime waited for credentials."})
)

// Metrics returns the handler of /metrics. It can be called once.
func (p *Plugin) Metrics() http.Handler {
	failures.WithLabelValues(reasonMalformed) // so that the first one shows as an increase
	failures.WithLabelValues(reasonFetch)
	promauto.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "vdbi_nri_connected", Help: "Whether the plugin is registered with its node's runtime.", ConstLabels: prometheus.Labels{"node": p.Node},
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
