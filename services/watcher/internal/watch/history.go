package watch

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/journal"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/history"
	"github.com/stocktake-k8s/stocktake/services/watcher/internal/scope"
)

// maxStartupWait is how long the history waits for the first reconcile of every scan.
const maxStartupWait = 30 * time.Second

// recordHistory reports what a scan sees. resolved is nil if it cannot read its target. It returns when to do so again.
func (r *reconciler) recordHistory(
	scan *kusari.NamespaceScan, c *cluster, resolved *scope.Scope, now time.Time,
) (retryAt time.Time) {
	defer r.informers.Processed(scan.UID)
	if r.history == nil {
		return time.Time{}
	}
	seen := history.Observation{
		Scan:       journal.Scan{Namespace: scan.Namespace, Name: scan.Name, UID: scan.UID},
		Generation: scan.Generation,
		Level:      journal.Blocked,
	}
	if resolved == nil || !c.readsPods {
		return r.history.Observe(seen, now)
	}

	seen.Scope, seen.Namespaces = resolved, c.existingNamespaces()
	switch {
	case scan.Spec.Suspend:
		seen.Level = journal.Suspended
	case c.target.CoversAllImages():
		seen.Level = journal.Full
	default:
		seen.Level = journal.Partial
	}
	return r.history.Observe(seen, now)
}

// recordLoading records a gap for a scan that has been observed before. A new one has no coverage to end.
func (r *reconciler) recordLoading(scan *kusari.NamespaceScan, now time.Time) {
	if r.history != nil && r.history.Knows(scan.UID) {
		r.recordHistory(scan, nil, nil, now)
	}
	r.informers.Processed(scan.UID)
}

// existingNamespaces returns the target's namespaces, or nil for all.
func (c *cluster) existingNamespaces() []history.Namespace {
	if c.selectedNamespaces == nil {
		return nil
	}
	namespaces := []history.Namespace{}
	for _, name := range c.selectedNamespaces {
		if object := c.Namespace(name); object != nil {
			namespaces = append(namespaces, history.NamespaceOf(object))
		} else if !c.states[namespacesKey].Synced {
			namespaces = append(namespaces, history.Namespace{Namespace: journal.Namespace{Name: name}})
		}
	}
	return namespaces
}

// writeHistory runs in the leader until ctx ends. It starts once the scans have been observed, so that a restart of the
// watcher is one gap, and not one for each scan.
func (r *reconciler) writeHistory(ctx context.Context, writer *history.Writer) error {
	allObserved := func(ctx context.Context) (bool, error) {
		var scans kusari.NamespaceScanList
		err := r.cache.List(ctx, &scans, client.UnsafeDisableDeepCopy)
		isNew := func(scan kusari.NamespaceScan) bool { return !r.history.Knows(scan.UID) }
		return err == nil && !slices.ContainsFunc(scans.Items, isNew), nil
	}
	// After a timeout, the remaining scans get gaps of their own.
	_ = wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, maxStartupWait, true, allObserved)
	if ctx.Err() == nil {
		writer.Run(ctx)
	}
	return nil
}
