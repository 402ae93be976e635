package heartbeat

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestAStatusIsUpToDateOnlyWhileItsLeaseIsRenewed(t *testing.T) {
	now := time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	leaseOfAge := func(age time.Duration, staleUIDs ...string) *coordinationv1.Lease {
		return New(Key("stocktake", 0), now.Add(-age), 40*time.Second, staleUIDs)
	}
	var scan kusari.NamespaceScan
	scan.UID = "this"
	scan.Status.Run = &kusari.Run{Number: 1}

	tests := []struct {
		name  string
		lease *coordinationv1.Lease
		// wantPrefix is empty if the status is up to date.
		wantPrefix string
	}{
		{name: "the Lease is about to expire", lease: leaseOfAge(40*time.Second, "other")},
		{
			name:       "the Lease has expired",
			lease:      leaseOfAge(41 * time.Second),
			wantPrefix: "Not confirmed since 2026-01-02T11:59:19Z",
		},
		{
			name:       "the Lease lists the scan as stale",
			lease:      leaseOfAge(0, "other", "this"),
			wantPrefix: "The aggregator cannot keep",
		},
		{name: "there is no Lease", wantPrefix: "No aggregator is known"},
		{name: "the Lease is empty", lease: &coordinationv1.Lease{}, wantPrefix: "No aggregator is known"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got := Check(&scan, tt.lease, now)
			if !strings.HasPrefix(got, tt.wantPrefix) || (got == "") != (tt.wantPrefix == "") {
				t.Errorf("got %q, want %q", got, tt.wantPrefix)
			}
		})
	}
}
