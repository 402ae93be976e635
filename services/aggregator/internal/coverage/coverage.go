// Package coverage shows what status and the ImageScans say, as metrics. No label names an image, so
// the series grow only with the scans.
package coverage

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanindex"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var (
	ready   = describe("scan_ready", "1 when the scan is Ready, and otherwise 0.", "reason")
	images  = describe("scan_images", "Images in scope, by their state in the current run.", "state")
	covered = describe("scan_coverage_ratio", "The share of the images in scope that have an SBOM, from any run.")
	failing = describe("scan_failing_images", "Images in scope whose latest attempt failed, by reason.", "reason")
	oldest  = describe("scan_oldest_sbom_timestamp_seconds", "When the oldest SBOM of an image in scope was stored.")
)

// describe does not use the label namespace, which Prometheus gives to the pod's.
func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("stocktake_"+name, help, append([]string{"scan_namespace", "scan"}, labels...), nil)
}

// Collector reads the cache at each scrape, so a deleted scan leaves no series behind.
type Collector struct {
	Cache client.Reader
	Shard statemsg.Shard
	// Elected is closed in the leader. A standby reports nothing, so that sums are right.
	Elected <-chan struct{}
}

// Describe implements prometheus.Collector.
func (Collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{ready, images, covered, failing, oldest} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	select {
	case <-c.Elected:
	default:
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	var scans kusari.NamespaceScanList
	failure := c.Cache.List(ctx, &scans, client.UnsafeDisableDeepCopy)
	for i := range scans.Items {
		if scan := &scans.Items[i]; c.Shard.Contains(string(scan.UID)) {
			records, err := scanindex.ImageScans(ctx, c.Cache, scan.UID)
			failure = errors.Join(failure, err)
			measure(scan, records, out)
		}
	}
	if failure != nil {
		out <- prometheus.NewInvalidMetric(ready, failure)
	}
}

func measure(scan *kusari.NamespaceScan, records progress.ImageScans, out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, append([]string{scan.Namespace, scan.Name}, labels...)...)
	}
	var isReady, inScope, withSBOM float64
	if scan.Status.Ready().Status == metav1.ConditionTrue {
		isReady = 1
	}
	gauge(ready, isReady, scan.Status.Ready().Reason)
	counts := ptr.Deref(scan.Status.Images, kusari.ImageCounts{})
	gauge(images, float64(counts.Scanned), "scanned")
	gauge(images, float64(counts.Failed), "failed")
	gauge(images, float64(counts.Pending), "pending")

	var first time.Time
	reasons := map[stocktake.Reason]float64{}
	for _, record := range records {
		if record.Spec.OutOfScopeSince != nil {
			continue
		}
		inScope++
		if sbom := record.Status.SBOM; sbom != nil {
			withSBOM, first = withSBOM+1, schedule.Earliest(first, sbom.CompletedAt.Time)
		}
		if record.Status.Reason != "" {
			reasons[record.Status.Reason]++
		}
	}
	for reason, count := range reasons {
		gauge(failing, count, string(reason))
	}
	if inScope > 0 {
		gauge(covered, withSBOM/inScope)
	}
	if withSBOM > 0 {
		gauge(oldest, float64(first.Unix()))
	}
}
