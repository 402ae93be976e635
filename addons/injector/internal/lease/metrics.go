package lease

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podstate"
)

var (
	renewals = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "vdbi_renewals_total",
		Help: "Attempts to renew a lease.",
	}, []string{"result"})

	revocations = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "vdbi_revocations_total",
		Help: "Attempts to revoke a lease.",
	}, []string{"result"})

	nriPods = prometheus.NewDesc("vdbi_nri_pods",
		"Unfinished pods on a node that need the node plugin.", []string{"node"}, nil)
)

func countAttempt(attempts *prometheus.CounterVec, err error) {
	result := "success"
	if err != nil {
		result = "failure"
	}
	attempts.WithLabelValues(result).Inc()
}

// nriPodCollector counts the pods on each node that need the node plugin. A missing plugin exports no metrics, so an
// alert uses this count to find the nodes that should have one.
type nriPodCollector struct{ cache client.Reader }

func (nriPodCollector) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- nriPods }

func (c nriPodCollector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var list corev1.PodList
	_ = c.cache.List(ctx, &list, client.UnsafeDisableDeepCopy) // Until the cache has synced, there are no series.

	podsByNode := map[string]float64{}
	for i := range list.Items {
		pod := &list.Items[i]
		_, needsPlugin := pod.Annotations[mapping.Annotation]
		if needsPlugin && pod.Spec.NodeName != "" && podstate.IsActive(pod, pod.UID) {
			podsByNode[pod.Spec.NodeName]++
		}
	}

	for node, count := range podsByNode {
		metrics <- prometheus.MustNewConstMetric(nriPods, prometheus.GaugeValue, count, node)
	}
}
