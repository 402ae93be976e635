package bus

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
)

var (
	following = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_bus_live",
		Help: "1 while the service has caught up with the NATS stream and follows it.",
	})
	lag = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_bus_lag_messages",
		Help: "State messages that were still to be read when the last one arrived.",
	})
	received = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "stocktake_bus_received_total",
		Help: "State messages read, by whether they were accepted or ignored.",
	}, []string{"result"})
	published = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "stocktake_bus_published_total",
		Help: "Messages that NATS acknowledged, by kind.",
	}, []string{"kind"})
)

// register waits for a Bus, so that a program without one does not report that it has lost NATS.
var register = sync.OnceFunc(func() { metrics.Registry.MustRegister(following, lag, received, published) })
