// Package status computes a NamespaceScan's status. It does no I/O and reads no clock.
//
// Its inputs are a snapshot of the scan's messages and the scan's ImageScans. Package aggregate writes the
// result. That write is also what starts a run: the watcher publishes the new status.run, and only then does the
// dispatcher create Jobs for it.
package status

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const suspendedMessage = "Suspended: nothing new starts until spec.suspend is false."

// These complete the message "Waiting for ...".
const (
	waitingForNATS      = "NATS"
	waitingForWatcher   = "the watcher to read this scan"
	waitingForScheduler = "the scheduler to start a run"
)

// Input is everything that a status depends on.
type Input struct {
	Scan       *kusari.NamespaceScan
	Snapshot   bus.Snapshot
	ImageScans progress.ImageScans
	// ScannerImage is the image of the built-in scanner.
	ScannerImage string
	// LastConfirmed is when the stored status was last known to match the cluster. The scan becomes Stale once
	// that is more than StaleAfter ago.
	LastConfirmed time.Time
	StaleAfter    time.Duration
	Now           time.Time
}

// Next returns the scan's next status, with lastReconciledAt unchanged. confirmed is false if the snapshot is
// stale or incomplete, or a run has yet to be requested. Only the Ready condition can then change.
func Next(in Input) (status kusari.NamespaceScanStatus, confirmed bool) {
	b := builder{Input: in, status: in.Scan.Status, apiNow: progress.APITime(in.Now)}
	if waitingFor := b.update(); waitingFor != "" {
		b.setWaiting(waitingFor)
		return b.status, false
	}
	b.status.Revision = in.Snapshot.Scan.Revision
	return b.status, true
}

// update applies the snapshot to the status. If it cannot, it changes nothing and returns what it waits for.
func (b *builder) update() (waitingFor string) {
	snapshot := b.Snapshot
	if !snapshot.Synced {
		return waitingForNATS
	}
	heartbeatIsStale := b.Now.Sub(snapshot.ConfirmedAt) > b.StaleAfter
	if !isCurrent(b.Scan, snapshot) || heartbeatIsStale {
		return waitingForWatcher
	}
	if problem := snapshot.Scan.Problem; problem != nil {
		b.setProblem(problem)
		return ""
	}

	spec := progress.SpecOf(snapshot.Scan)
	if spec == nil || !IsAuthoritative(b.Scan, snapshot, b.ImageScans) {
		return waitingForWatcher
	}

	run := b.status.Run
	switch {
	case b.nextRunIsRequested():
		b.startRun(spec)
		// The run cannot finish until the watcher has published it. Only then is it certain that the snapshot
		// has every image that was in scope at the run's start.
		b.setProgress(spec, false)
	case spec.Suspend && run == nil:
		b.setReady(kusari.ReasonNotYetReconciled, suspendedMessage)
	case !spec.Suspend && (run == nil || run.ConfigHash != spec.ConfigHash()):
		return waitingForScheduler
	default:
		b.setProgress(spec, true)
	}
	return ""
}

// isCurrent reports whether the snapshot's Scan message has the scan's generation and run, and is no older than
// the message that the status was written from.
func isCurrent(scan *kusari.NamespaceScan, snapshot bus.Snapshot) bool {
	message := snapshot.Scan
	if !snapshot.Synced || message == nil {
		return false
	}
	return message.Generation == scan.Generation &&
		message.Revision >= scan.Status.Revision &&
		message.Run.Number == progress.RunOf(&scan.Status).Number
}

// IsAuthoritative reports whether a snapshot is current and complete. Only then does an image's absence from
// the snapshot mean that the image has left the scope.
func IsAuthoritative(scan *kusari.NamespaceScan, snapshot bus.Snapshot, imageScans progress.ImageScans) bool {
	if !isCurrent(scan, snapshot) {
		return false
	}
	// ImageScans are written before status, so they can have a newer revision than status has.
	for _, imageScan := range imageScans {
		if imageScan.Spec.Revision > snapshot.Scan.Revision {
			return false
		}
	}
	return snapshot.Complete() && snapshot.SlicesComplete()
}
