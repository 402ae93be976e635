// Package status decides what a NamespaceScan's status should say. It does no I/O and reads no clock.
package status

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const suspended = "Suspended: nothing new starts until spec.suspend is false."

// current reports whether the watcher's message is of this spec and of the run that status records,
// and is no older than the one that status was written from.
func current(scan *kusari.NamespaceScan, view bus.Snapshot) bool {
	return view.Synced && view.Scan != nil && view.Scan.Generation == scan.Generation && view.Scan.Revision >= scan.Status.Revision &&
		view.Scan.Run.Number == progress.RunOf(&scan.Status).Number
}

// Trusted reports whether anything may be concluded from what the view lacks.
func Trusted(scan *kusari.NamespaceScan, view bus.Snapshot, records progress.ImageScans) bool {
	if !current(scan, view) {
		return false
	}
	for _, record := range records { // they are written before status
		if record.Spec.Revision > view.Scan.Revision {
			return false
		}
	}
	return view.Complete() && view.SlicesComplete()
}

// Input is all that decides a status.
type Input struct {
	Scan    *kusari.NamespaceScan
	View    bus.Snapshot
	Records progress.ImageScans
	// ScannerImage is the built-in scanner's.
	ScannerImage string
	// LastConfirmed is when the status last followed the cluster. It is believed for StaleAfter from then.
	LastConfirmed, Now time.Time
	StaleAfter         time.Duration
}

// Next returns the status that the view calls for, leaving lastReconciledAt as it is. confirmed is
// false when the view is too old or too partial, and then only the Ready condition may change.
func Next(in Input) (status kusari.NamespaceScanStatus, confirmed bool) {
	scan, view, records := in.Scan, in.View, in.Records
	b := builder{NamespaceScanStatus: scan.Status, scan: scan, now: progress.APITime(in.Now), expired: in.Now.Sub(in.LastConfirmed) > in.StaleAfter}
	plan := scanspec.FromMessage(view.Scan)
	switch {
	case !view.Synced:
		return b.await("NATS")
	case !current(scan, view) || in.Now.Sub(view.ConfirmedAt) > in.StaleAfter:
		return b.await(theWatcher)
	case view.Scan.Problem != nil:
		if b.Run == nil { // another implementation listed them, at locations that may not exist
			b.ScannedImages = nil
		}
		b.NextScheduledScanAt, b.Warnings = nil, nil
		b.setReady(view.Scan.Problem.Reason, view.Scan.Problem.Message)
	case !Trusted(scan, view, records) || plan == nil:
		return b.await(theWatcher)
	case b.startRun(view.RunRequest, plan.Scanner(in.ScannerImage), records):
		b.tally(view, plan, records, false)
	case plan.Suspend && b.Run == nil:
		b.setReady(kusari.ReasonNotYetReconciled, suspended)
	case !plan.Suspend && (b.Run == nil || b.Run.ConfigHash != plan.ConfigHash()):
		return b.await("the scheduler to start a run")
	default:
		b.tally(view, plan, records, true)
	}
	b.Revision = view.Scan.Revision
	return b.NamespaceScanStatus, true
}

const theWatcher = "the watcher to read this scan"

// builder shares memory with the cache, so it replaces fields and never changes one in place.
type builder struct {
	kusari.NamespaceScanStatus
	scan *kusari.NamespaceScan
	now  metav1.Time
	// expired is set when the stored status is too old to be believed.
	expired bool
}

// await says what a scan that has yet to get going waits for. Any other keeps its status until that expires.
func (b *builder) await(what string) (kusari.NamespaceScanStatus, bool) {
	switch reason := b.Ready().Reason; {
	case b.Run == nil && (reason == "" || reason == kusari.ReasonNotYetReconciled):
		b.setReady(kusari.ReasonNotYetReconciled, "Waiting for "+what+".")
	case b.expired:
		b.setReady(kusari.ReasonStale, "Waiting for "+what+", so images that have started since lastReconciledAt may be missing. Run kubectl sbom doctor.")
	}
	return b.NamespaceScanStatus, false
}

// startRun records the run that the scheduler asks for, if it is the next one.
func (b *builder) startRun(fire *statemsg.RunRequest, scanner string, records progress.ImageScans) bool {
	if fire == nil || fire.Generation != b.scan.Generation || fire.Run.Number != progress.RunOf(&b.NamespaceScanStatus).Number+1 {
		return false
	}
	// If status was wiped, its records still hold the numbers that have been used.
	number := fire.Run.Number
	for _, record := range records {
		number = max(number, record.Status.Run+1)
	}
	b.Run = &kusari.Run{Number: number, Cause: fire.Run.Cause, ConfigHash: fire.Run.ConfigHash, Scanner: scanner, RequestedAt: fire.Run.RequestedAt, StartedAt: &b.now}
	return true
}

// tally counts the run's images. The run may end only once the watcher has seen it begin, which
// proves that the images are those of its start or later.
func (b *builder) tally(view bus.Snapshot, plan *scanspec.Plan, records progress.ImageScans, mayEnd bool) {
	tally := progress.Summarize(progress.Run{Run: progress.RunOf(&b.NamespaceScanStatus), IfChanged: plan.IfChanged}, view.Scan, view.Images, records)
	var blocked *statemsg.Problem
	if view.DispatchStatus != nil && view.DispatchStatus.Generation == b.scan.Generation {
		blocked = &view.DispatchStatus.Problem
	}
	reason, message := tally.Ready(blocked, view.Jobs, plan.Target)
	if reason == kusari.ReasonScanCompleted && !mayEnd {
		reason = kusari.ReasonScanning
	}

	run := *b.Run
	if tally.Finished && mayEnd && run.FinishedAt == nil {
		run.FinishedAt = &b.now
	}
	if reason == kusari.ReasonScanCompleted && !run.Succeeded {
		run.Succeeded, b.LastScanCompletedAt = true, &b.now
	}
	b.Run, b.Images, b.ScannedImages = &run, &tally.Counts, scannedImages(view.Images, records)
	b.UnlistedImages, b.WorkloadSlices, b.Warnings, b.NextScheduledScanAt = tally.Unlisted, int32(len(view.Slices)), nil, nil
	for _, warning := range view.Scan.Warnings {
		b.Warnings, message = append(b.Warnings, kusari.Warning(warning)), message+" "+warning.Message
	}
	if blockage := progress.BlockedMessage(blocked, view.Jobs); blockage != "" && (reason == kusari.ReasonScanning || reason == kusari.ReasonScanFailed) {
		b.Warnings = append(b.Warnings, kusari.Warning{Reason: kusari.WarningJobsBlocked, Message: blockage})
	}
	if next := schedule.NextRun(progress.RunOf(&b.NamespaceScanStatus), plan.Schedule, string(b.scan.UID)); !next.IsZero() && !plan.Suspend {
		b.NextScheduledScanAt = new(progress.APITime(next))
	}
	if plan.Suspend {
		message = suspended + " " + message
	}
	b.setReady(reason, message)
}

func (b *builder) setReady(reason, message string) {
	ready := kusari.Condition{
		Type: kusari.ConditionReady, Status: metav1.ConditionFalse, Reason: reason, Message: message,
		ObservedGeneration: b.scan.Generation, LastTransitionTime: &b.now,
	}
	if reason == kusari.ReasonScanCompleted {
		ready.Status = metav1.ConditionTrue
	}
	if before := b.Ready(); before.Status == ready.Status && before.LastTransitionTime != nil {
		ready.LastTransitionTime = before.LastTransitionTime
	}
	b.Conditions, b.ObservedGeneration = []kusari.Condition{ready}, b.scan.Generation
}
