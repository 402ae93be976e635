package bus

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	following = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_bus_live",
		Help: "1 while the service has caught up with the NATS stream and follows it.",
	})
	lag = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_bus_lag_messages",
		Help: "State messages that were still to be read when the last one arrived.",
	})
	received = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "stocktake_bus_received_total",
		Help: "State messages read, by whether they were accepted or ignored.",
	}, []string{"result"})
	published = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "stocktake_bus_published_total",
		Help: "Messages that NATS acknowledged, by kind.",
	}, []string{"kind"})
)
