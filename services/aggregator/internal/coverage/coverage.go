// Package coverage exports Prometheus metrics on how much of each scan's scope has an SBOM. It reads the
// NamespaceScans and ImageScans in the manager's cache. No label names an image, so the number of series grows
// only with the number of scans.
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
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const collectTimeout = 5 * time.Second

var (
	readyDesc    = newDesc("scan_ready", "1 when the scan is Ready, and otherwise 0.", "reason")
	imagesDesc   = newDesc("scan_images", "Images in scope, by their state in the current run.", "state")
	coverageDesc = newDesc("scan_coverage_ratio", "The share of the images in scope that have an SBOM, from any run.")
	failingDesc  = newDesc("scan_failing_images", "Images in scope whose latest attempt failed, by reason.", "reason")
	oldestDesc   = newDesc("scan_oldest_sbom_timestamp_seconds",
		"The earliest time at which an SBOM in scope was last stored, or kept by a run.")
)

// newDesc uses the label scan_namespace, because Prometheus sets the label namespace to the pod's namespace.
func newDesc(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("stocktake_"+name, help, append([]string{"scan_namespace", "scan"}, labels...), nil)
}

// Collector reads the cache at each scrape, so a deleted scan leaves no series behind.
type Collector struct {
	Cache client.Reader
	Shard statemsg.Shard
	// Elected is closed in the leader. A standby reports nothing, so that a sum counts each scan once.
	Elected <-chan struct{}
}

// Describe implements prometheus.Collector.
func (Collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{readyDesc, imagesDesc, coverageDesc, failingDesc, oldestDesc} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c Collector) Collect(out chan<- prometheus.Metric) {
	if !c.isLeader() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), collectTimeout)
	defer cancel()

	var scans kusari.NamespaceScanList
	errs := c.Cache.List(ctx, &scans, client.UnsafeDisableDeepCopy)
	for i := range scans.Items {
		scan := &scans.Items[i]
		if !c.Shard.Contains(string(scan.UID)) {
			continue
		}
		imageScans, err := scanindex.ImageScans(ctx, c.Cache, scan.UID)
		errs = errors.Join(errs, err)

		metrics := scanMetrics{scan: scan, out: out}
		metrics.collectStatus()
		metrics.collectImageScans(imageScans)
	}
	if errs != nil {
		out <- prometheus.NewInvalidMetric(readyDesc, errs)
	}
}

func (c Collector) isLeader() bool {
	select {
	case <-c.Elected:
		return true
	default:
		return false
	}
}

// scanMetrics sends the metrics of one scan.
type scanMetrics struct {
	scan *kusari.NamespaceScan
	out  chan<- prometheus.Metric
}

func (m scanMetrics) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	labels = append([]string{m.scan.Namespace, m.scan.Name}, labels...)
	m.out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}

func (m scanMetrics) collectStatus() {
	ready := m.scan.Status.Ready()
	var isReady float64
	if ready.Status == metav1.ConditionTrue {
		isReady = 1
	}
	m.gauge(readyDesc, isReady, ready.Reason)

	counts := ptr.Deref(m.scan.Status.Images, kusari.ImageCounts{})
	m.gauge(imagesDesc, float64(counts.Scanned), "scanned")
	m.gauge(imagesDesc, float64(counts.Failed), "failed")
	m.gauge(imagesDesc, float64(counts.Pending), "pending")
}

func (m scanMetrics) collectImageScans(imageScans progress.ImageScans) {
	spec, _ := scanspec.Parse(&m.scan.Spec) // A scan with an invalid spec keeps no SBOM.
	run := progress.NewRun(progress.RunOf(&m.scan.Status), spec)
	lastSuccess := ptr.Deref(m.scan.Status.LastScanCompletedAt, metav1.Time{}).Time

	var inScope, withSBOM float64
	var oldestSBOM time.Time
	failingByReason := map[stocktake.Reason]float64{}
	for _, imageScan := range imageScans {
		if imageScan.Spec.OutOfScopeSince != nil {
			continue
		}
		inScope++
		if imageScan.Status.SBOM != nil {
			withSBOM++
			oldestSBOM = schedule.Earliest(oldestSBOM, progress.ConfirmedAt(run, imageScan, lastSuccess))
		}
		if reason := imageScan.Status.Reason; reason != "" {
			failingByReason[reason]++
		}
	}

	for reason, count := range failingByReason {
		m.gauge(failingDesc, count, string(reason))
	}
	if inScope > 0 {
		m.gauge(coverageDesc, withSBOM/inScope)
	}
	if withSBOM > 0 {
		m.gauge(oldestDesc, float64(oldestSBOM.Unix()))
	}
}
