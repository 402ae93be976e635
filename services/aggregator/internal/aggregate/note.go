package aggregate

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/record"
)

// maxNote is the API server's limit on an Event's text.
const maxNote = 1024

var (
	scanned = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "stocktake_images_scanned_total",
		Help: "SBOMs recorded.",
	})
	failed = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "stocktake_images_failed_total",
		Help: "Failed attempts at an image, by reason.",
	}, []string{"reason"})
)

// noteImage tells people of a result that has just been recorded.
func (r *reconciler) noteImage(scan *kusari.NamespaceScan, change record.Change, began time.Time) {
	status := change.After.Status
	if change.Scanned() || change.Failed() {
		tracing.Trace{Scan: scan.UID, Run: status.Run, Key: change.After.Spec.Key}.Span("record", began, r.clock.Now(), string(status.Reason))
	}
	switch {
	case change.Scanned():
		scanned.Inc()
	case change.Failed():
		failed.WithLabelValues(string(status.Reason)).Inc()
		r.warn(scan, change.After, string(status.Reason))
	case change.Escalated():
		r.warn(scan, change.After, "MemoryRaised")
	}
}

func (r *reconciler) warn(scan *kusari.NamespaceScan, image *stocktake.ImageScan, reason string) {
	r.recorder.Eventf(scan, image, corev1.EventTypeWarning, reason, "Scan", "%s", redact.Text(image.Spec.Refs[0]+": "+image.Status.Message, maxNote))
}

// noteScan tells people of a change of reason, other than the routine ones.
func (r *reconciler) noteScan(ctx context.Context, scan *kusari.NamespaceScan, after *kusari.NamespaceScanStatus) {
	ready := after.Ready()
	if ready.Reason == scan.Status.Ready().Reason {
		return
	}
	log.FromContext(ctx).Info("Ready changed", "scan", scan.Namespace+"/"+scan.Name, "run", progress.RunOf(after).Number, "reason", ready.Reason, "message", ready.Message)
	kind := corev1.EventTypeWarning
	switch ready.Reason {
	case kusari.ReasonNotYetReconciled, kusari.ReasonScanning:
		return
	case kusari.ReasonScanCompleted, kusari.ReasonNoImagesInScope:
		kind = corev1.EventTypeNormal
	}
	r.recorder.Eventf(scan, nil, kind, ready.Reason, "Reconcile", "%s", redact.Text(ready.Message, maxNote))
}
