package bus

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	syncedGauge = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_bus_live",
		Help: "1 while the service has caught up with the NATS stream and follows it.",
	})
	lagGauge = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_bus_lag_messages",
		Help: "State messages that were still to be read when the last one arrived.",
	})
	receivedTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "stocktake_bus_received_total",
		Help: "State messages read, by whether they were accepted or ignored.",
	}, []string{"result"})
	publishedTotal = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "stocktake_bus_published_total",
		Help: "Messages that NATS acknowledged, by kind.",
	}, []string{"kind"})
)

// registerMetrics runs in New instead of at startup, so that a program without a Bus does not report that it
// has lost NATS.
var registerMetrics = sync.OnceFunc(func() {
	metrics.Registry.MustRegister(syncedGauge, lagGauge, receivedTotal, publishedTotal)
})
