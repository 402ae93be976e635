package heartbeat

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestAStatusIsCurrentOnlyWhileItsLeaseVouchesForIt(t *testing.T) {
	now := time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)
	lease := func(age time.Duration, stale ...string) *coordinationv1.Lease {
		return New(Key("stocktake", 0), now.Add(-age), 40*time.Second, stale)
	}
	var scan kusari.NamespaceScan
	scan.UID, scan.Status.Run = "this", &kusari.Run{Number: 1}
	for want, lease := range map[string]*coordinationv1.Lease{
		"": lease(40*time.Second, "other"), "Not confirmed since 2026-01-02T11:59:19Z": lease(41 * time.Second),
		"cannot keep": lease(0, "other", "this"), "No aggregator": nil, "No aggregator is": {},
	} {
		if got := Check(&scan, lease, now); !strings.HasPrefix(strings.TrimPrefix(got, "The aggregator "), want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
