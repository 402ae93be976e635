// Package heartbeat tells readers whether a scan's status and ImageScans are still being updated. A stopped
// service cannot report that it has stopped, so the aggregator renews a Lease for as long as it receives the
// watcher's heartbeats. The catalog and kubectl sbom pass that Lease to Check.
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
	// staleAnnotation lists the UIDs of the scans that are stale although the Lease is being renewed.
	staleAnnotation = "stocktake.dev/stale-scans"
	// newScanGracePeriod is how long a scan that has had no run needs no Lease.
	newScanGracePeriod = time.Minute
)

// Key names the Lease of one of the aggregator's shards.
func Key(namespace string, shard int) client.ObjectKey {
	return client.ObjectKey{Namespace: namespace, Name: fmt.Sprint("stocktake-heartbeat-", shard)}
}

// New returns a Lease which says that a shard's scans were up to date at renewTime, except for staleUIDs.
func New(key client.ObjectKey, renewTime time.Time, duration time.Duration, staleUIDs []string) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   key.Namespace,
			Name:        key.Name,
			Labels:      map[string]string{Label: "true"},
			Annotations: map[string]string{staleAnnotation: strings.Join(staleUIDs, ",")},
		},
		Spec: coordinationv1.LeaseSpec{
			RenewTime:            new(metav1.NewMicroTime(renewTime)),
			LeaseDurationSeconds: new(int32(duration.Seconds())),
		},
	}
}

// KeyOf returns the key of the Lease that a scan's status names. The key's Name is empty if there is none.
func KeyOf(scan *kusari.NamespaceScan) client.ObjectKey {
	namespace, name, _ := strings.Cut(scan.Status.HeartbeatLease, "/")
	return client.ObjectKey{Namespace: namespace, Name: name}
}

// Advice ends a message about a stale scan.
const Advice = " To see what is down, run kubectl sbom doctor."

// Check returns why a scan's status may be out of date, or "" if it is up to date. Pass a nil lease if the
// Lease does not exist.
func Check(scan *kusari.NamespaceScan, lease *coordinationv1.Lease, now time.Time) string {
	if ready := scan.Status.Ready(); ready.Reason == kusari.ReasonStale {
		return ready.Message
	}
	// The status of a new scan has nothing in it that could be out of date.
	if scan.Status.Run == nil && now.Sub(scan.CreationTimestamp.Time) < newScanGracePeriod {
		return ""
	}
	if lease == nil || lease.Spec.RenewTime == nil || lease.Spec.LeaseDurationSeconds == nil {
		return "No aggregator is known to keep this status up to date." + Advice
	}

	renewed := lease.Spec.RenewTime.UTC()
	duration := time.Duration(*lease.Spec.LeaseDurationSeconds) * time.Second
	if now.Sub(renewed) > duration {
		const format = "Not confirmed since %s: the watcher, NATS or the aggregator is down."
		return fmt.Sprintf(format, renewed.Format(time.RFC3339)) + Advice
	}

	staleUIDs := strings.Split(lease.Annotations[staleAnnotation], ",")
	if slices.Contains(staleUIDs, string(scan.UID)) {
		return "The aggregator cannot keep this scan's status and ImageScans up to date. Its log says why."
	}
	return ""
}
