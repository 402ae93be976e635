// Package heartbeat says whether a scan's status and ImageScans are still being kept up to date. A
// stopped service cannot report that it has stopped, so readers check a Lease that the aggregator
// renews only while it hears the watcher.
package heartbeat

import (
	"fmt"
	"slices"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const (
	// Label is on each heartbeat Lease.
	Label = "stocktake.dev/heartbeat"
	// staleAnnotation lists the UIDs of the scans that the Lease does not vouch for.
	staleAnnotation = "stocktake.dev/stale-scans"
)

// Key names the Lease of one of the aggregator's shards.
func Key(namespace string, shard int) client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: fmt.Sprint("stocktake-heartbeat-", shard)}
}

// New returns a Lease that vouches for all of a shard's scans but the stale ones.
func New(key client.ObjectKey, heard time.Time, duration time.Duration, stale []string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name,
			Labels: map[string]string{Label: "true"}, Annotations: map[string]string{staleAnnotation: strings.Join(stale, ",")},
		},
		Spec: coordinationv1.LeaseSpec{RenewTime: new(metav1.NewMicroTime(heard)), LeaseDurationSeconds: new(int32(duration.Seconds()))},
	}
}

// KeyOf returns the Lease that a scan's status names. Its Name is empty if there is none.
func KeyOf(scan *kusari.NamespaceScan) client.ObjectKey {
	namespace, name, _ := strings.Cut(scan.Status.HeartbeatLease, "/")
	return client.ObjectKey{Namespace: namespace, Name: name}
}

// Check says why a scan's status may be out of date, or returns "". lease is nil if it does not exist.
func Check(scan *kusari.NamespaceScan, lease *coordinationv1.Lease, now time.Time) string {
	const advice = " Run kubectl sbom doctor."
	if ready := scan.Status.Ready(); ready.Reason == kusari.ReasonStale {
		return ready.Message
	} else if scan.Status.Run == nil && now.Sub(scan.CreationTimestamp.Time) < time.Minute { // it claims nothing yet
		return ""
	} else if lease == nil || lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil {
		return "No aggregator is known to keep this status up to date." + advice
	}
	if renewed := lease.Spec.RenewTime; now.Sub(renewed.Time) > time.Duration(*lease.Spec.LeaseDurationSeconds)*time.Second {
		return fmt.Sprintf("Not confirmed since %s: the watcher, NATS or the aggregator is down.", renewed.UTC().Format(time.RFC3339)) + advice
	} else if slices.Contains(strings.Split(lease.Annotations[staleAnnotation], ","), string(scan.UID)) {
		return "The aggregator cannot keep this scan's status and ImageScans up to date. Its log says why."
	}
	return ""
}
