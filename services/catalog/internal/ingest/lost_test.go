package ingest

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestACopyIsRequestedOnce(t *testing.T) {
	type imageScan = stocktake.ImageScan
	now := time.Unix(1000, 0)
	wanted := func(checksum string) func(*imageScan) {
		return func(s *imageScan) { s.Annotations = map[string]string{stocktake.SBOMWantedAnnotation: checksum} }
	}
	tests := []struct {
		name      string
		edit      func(*imageScan)
		notBefore time.Time
		want      bool
	}{
		{name: "the backoff has ended", edit: func(*imageScan) {}, notBefore: now, want: true},
		{name: "the backoff has not ended", edit: func(*imageScan) {}, notBefore: now.Add(time.Second)},
		{name: "an earlier SBOM was requested", edit: wanted("earlier"), want: true},
		{name: "the aggregator has not answered", edit: wanted("current")},
		{name: "the aggregator has answered", edit: func(s *imageScan) { s.Status.CopyRequested = true }},
		{name: "a Job is running", edit: func(s *imageScan) { s.Status.Phase = stocktake.PhaseScanning }},
		{name: "only the history has it", edit: func(s *imageScan) { s.Spec.ExpiresAt = &metav1.Time{} }, want: true},
	}
	for _, tc := range tests {
		t.Run(tc.name, func(t *testing.T) {
			s := &imageScan{Status: stocktake.ImageScanStatus{SBOM: &stocktake.SBOM{Checksum: "current"}}}
			tc.edit(s)
			if got := mayRequestCopy(s, tc.notBefore, now); got != tc.want {
				t.Errorf("got %t, want %t", got, tc.want)
			}
		})
	}
}
