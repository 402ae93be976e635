package keep

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/injector/internal/mapping"
	"github.com/stocktake-k8s/stocktake/addons/injector/internal/podlife"
)

var (
	renewals    = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "vdbi_renewals_total", Help: "Attempts to renew a lease."}, []string{"result"})
	revocations = prometheus.NewCounterVec(prometheus.CounterOpts{Name: "vdbi_revocations_total", Help: "Attempts to revoke a lease."}, []string{"result"})
	mappedPods  = prometheus.NewDesc("vdbi_nri_pods", "Unfinished pods on a node that need its plugin.", []string{"node"}, nil)
)

func count(attempts *prometheus.CounterVec, err error) {
	if err != nil {
		attempts.WithLabelValues("failure").Inc()
	} else {
		attempts.WithLabelValues("success").Inc()
	}
}

// podsByNode is what an alert compares with the plugins, since one that is missing reports nothing.
type podsByNode struct{ cache client.Reader }

func (podsByNode) Describe(to chan<- *prometheus.Desc) { to <- mappedPods }

func (p podsByNode) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	var list corev1.PodList
	_ = p.cache.List(ctx, &list, client.UnsafeDisableDeepCopy) // until the cache has synced there are no series
	counts := map[string]float64{}
	for i := range list.Items {
		pod := &list.Items[i]
		if _, mapped := pod.Annotations[mapping.Annotation]; mapped && pod.Spec.NodeName != "" && podlife.Lives(pod, pod.UID) {
			counts[pod.Spec.NodeName]++
		}
	}
	for node, pods := range counts {
		to <- prometheus.MustNewConstMetric(mappedPods, prometheus.GaugeValue, pods, node)
	}
}
