package aggregate

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/aggregator/internal/imagescan"
)

type recordedEvent struct {
	Type, Reason string
	Note         any
}

type fakeRecorder []recordedEvent

func (f *fakeRecorder) Eventf(_, _ runtime.Object, eventType, reason, _, _ string, args ...any) {
	*f = append(*f, recordedEvent{Type: eventType, Reason: reason, Note: args[0]})
}

func imageScanWith(status stocktake.ImageScanStatus) *stocktake.ImageScan {
	return &stocktake.ImageScan{Spec: stocktake.ImageScanSpec{Refs: []string{"app:1"}}, Status: status}
}

func TestEachResultHasItsEventAndMetric(t *testing.T) {
	notFound := stocktake.ImageScanStatus{Failures: 1, Reason: stocktake.ReasonNotFound, Message: "404"}
	tests := []struct {
		name          string
		before, after stocktake.ImageScanStatus
		wantEvents    fakeRecorder
		counter       prometheus.Counter
		wantIncrease  float64
	}{
		{
			name:         "a success",
			after:        stocktake.ImageScanStatus{Run: 1, SBOM: &stocktake.SBOM{Run: 1}},
			counter:      scannedTotal,
			wantIncrease: 1,
		},
		{
			name:         "a failure",
			after:        notFound,
			wantEvents:   fakeRecorder{{Type: "Warning", Reason: "NotFound", Note: "app:1: 404"}},
			counter:      failedTotal.WithLabelValues("NotFound"),
			wantIncrease: 1,
		},
		{
			name:         "a rate limit after a failure",
			before:       notFound,
			after:        stocktake.ImageScanStatus{Deferrals: 1, Reason: stocktake.ReasonRateLimited, Message: "429"},
			wantEvents:   fakeRecorder{{Type: "Warning", Reason: "RateLimited", Note: "app:1: 429"}},
			counter:      failedTotal.WithLabelValues("RateLimited"),
			wantIncrease: 1,
		},
		{
			name:       "a raised memory limit",
			after:      stocktake.ImageScanStatus{MemoryLimit: 2 << 30, Message: "out of memory"},
			wantEvents: fakeRecorder{{Type: "Warning", Reason: "MemoryRaised", Note: "app:1: out of memory"}},
			counter:    failedTotal.WithLabelValues("OOMKilled"),
		},
		{
			name:    "a failure that was already reported",
			before:  notFound,
			after:   notFound,
			counter: failedTotal.WithLabelValues("NotFound"),
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var recorder fakeRecorder
			now := time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
			r := &reconciler{recorder: &recorder, clock: clocktesting.NewFakePassiveClock(now)}
			countBefore := testutil.ToFloat64(tt.counter)

			change := imagescan.Change{Before: imageScanWith(tt.before), After: imageScanWith(tt.after)}
			r.reportImageResult(&kusari.NamespaceScan{}, change, now)

			if diff := cmp.Diff(tt.wantEvents, recorder); diff != "" {
				t.Errorf("events (-want +got):\n%s", diff)
			}
			if increase := testutil.ToFloat64(tt.counter) - countBefore; increase != tt.wantIncrease {
				t.Errorf("the counter grew by %v, want %v", increase, tt.wantIncrease)
			}
		})
	}
}
