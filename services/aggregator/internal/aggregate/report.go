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
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/imagescan"
)

// maxEventNoteBytes is the API server's limit on the note of an Event.
const maxEventNoteBytes = 1024

var (
	scannedTotal = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "stocktake_images_scanned_total",
		Help: "SBOMs recorded.",
	})
	failedTotal = promauto.With(metrics.Registry).NewCounterVec(prometheus.CounterOpts{
		Name: "stocktake_images_failed_total",
		Help: "Failed attempts at an image, by reason.",
	}, []string{"reason"})
)

// reportImageResult emits the span, the metric and the Kubernetes Event for a result that has just been written
// to an ImageScan. start is when the write began.
func (r *reconciler) reportImageResult(scan *kusari.NamespaceScan, change imagescan.Change, start time.Time) {
	imageScan := change.After
	reason := string(imageScan.Status.Reason)
	if change.Scanned() || change.Failed() {
		trace := tracing.Trace{Scan: scan.UID, Run: imageScan.Status.Run, Key: imageScan.Spec.Key}
		trace.Span("record", start, r.clock.Now(), reason)
	}

	switch {
	case change.Scanned():
		scannedTotal.Inc()
	case change.Failed():
		failedTotal.WithLabelValues(reason).Inc()
		r.recordWarning(scan, imageScan, reason)
	case change.MemoryRaised():
		r.recordWarning(scan, imageScan, "MemoryRaised")
	}
}

func (r *reconciler) recordWarning(scan *kusari.NamespaceScan, imageScan *stocktake.ImageScan, reason string) {
	note := redact.Text(imageScan.Spec.Refs[0]+": "+imageScan.Status.Message, maxEventNoteBytes)
	r.recorder.Eventf(scan, imageScan, corev1.EventTypeWarning, reason, "Scan", "%s", note)
}

// reportReadyChange logs a change of the Ready condition's reason. Unless the new reason only means that work is
// in progress, it also records a Kubernetes Event.
func (r *reconciler) reportReadyChange(
	ctx context.Context, scan *kusari.NamespaceScan, after *kusari.NamespaceScanStatus,
) {
	ready := after.Ready()
	if ready.Reason == scan.Status.Ready().Reason {
		return
	}
	log.FromContext(ctx).Info("Ready changed",
		"scan", scan.Namespace+"/"+scan.Name,
		"run", progress.RunOf(after).Number,
		"reason", ready.Reason,
		"message", ready.Message,
	)

	eventType := corev1.EventTypeWarning
	switch ready.Reason {
	case kusari.ReasonNotYetReconciled, kusari.ReasonScanning:
		return
	case kusari.ReasonScanCompleted, kusari.ReasonNoImagesInScope:
		eventType = corev1.EventTypeNormal
	}
	note := redact.Text(ready.Message, maxEventNoteBytes)
	r.recorder.Eventf(scan, nil, eventType, ready.Reason, "Reconcile", "%s", note)
}
