package status

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// builder holds the state of one call of Next.
type builder struct {
	Input
	// status is a shallow copy of the cached status, so its fields must be replaced instead of changed in place.
	status kusari.NamespaceScanStatus
	apiNow metav1.Time
}

// setWaiting says what a new scan is waiting for. Any other scan keeps its status until that becomes stale.
func (b *builder) setWaiting(waitingFor string) {
	reason := b.status.Ready().Reason
	isNew := b.status.Run == nil && (reason == "" || reason == kusari.ReasonNotYetReconciled)
	isStale := b.Now.Sub(b.LastConfirmed) > b.StaleAfter
	switch {
	case isNew:
		b.setReady(kusari.ReasonNotYetReconciled, "Waiting for "+waitingFor+".")
	case isStale:
		b.setReady(kusari.ReasonStale, "Waiting for "+waitingFor+
			", so recently started images may be missing."+heartbeat.Advice)
	}
}

// setProblem reports a scan that is invalid, is not authorized, or has a target that cannot be read.
func (b *builder) setProblem(problem *condition.Problem) {
	// Without a run, any listed images were written by another operator, and their locations may not exist.
	if b.status.Run == nil {
		b.status.ScannedImages = nil
	}
	b.status.NextScheduledScanAt = nil
	b.status.Warnings = nil
	b.setReady(problem.Reason, problem.Message)
}

// nextRunIsRequested reports whether the scheduler, having seen this generation, asks for the next run.
func (b *builder) nextRunIsRequested() bool {
	request := b.Snapshot.RunRequest
	if request == nil || request.Generation != b.Scan.Generation {
		return false
	}
	return request.Run.Number == progress.RunOf(&b.status).Number+1
}

func (b *builder) startRun(spec *scanspec.Spec) {
	requested := b.Snapshot.RunRequest.Run
	// If the status was wiped, the ImageScans still show which run numbers have been used.
	number := requested.Number
	for _, imageScan := range b.ImageScans {
		number = max(number, imageScan.Status.Run+1)
	}

	b.status.Run = &kusari.Run{
		Number:      number,
		Cause:       requested.Cause,
		ConfigHash:  requested.ConfigHash,
		Scanner:     spec.Scanner(b.ScannerImage),
		RequestedAt: requested.RequestedAt,
		StartedAt:   &b.apiNow,
	}
}

// setProgress updates the status from the images of the current run. The run can end only if mayFinish is true.
func (b *builder) setProgress(spec *scanspec.Spec, mayFinish bool) {
	snapshot := b.Snapshot
	run := progress.NewRun(progress.RunOf(&b.status), spec)
	summary := progress.Summarize(run, snapshot.Scan, snapshot.Images, b.ImageScans)
	b.status.Images = &summary.Counts
	b.status.UnlistedImages = summary.Unlisted
	b.status.ScannedImages = scannedImages(snapshot.Images, b.ImageScans)
	b.status.WorkloadSlices = int32(len(snapshot.Slices))

	reason, message := summary.Ready(b.blockedReason(), snapshot.Jobs, spec.Target)
	if mayFinish {
		b.setRunResult(summary.Finished, reason == kusari.ReasonScanCompleted)
	} else if reason == kusari.ReasonScanCompleted {
		reason = kusari.ReasonScanning
	}
	b.setNextScheduledScan(spec)
	b.setWarnings(spec, reason)

	for _, warning := range snapshot.Scan.Warnings {
		message += " " + warning.Message
	}
	if spec.Suspend {
		message = suspendedMessage + " " + message
	}
	b.setReady(reason, message)
}

// blockedReason returns why the dispatcher cannot start Jobs for this generation of the scan, or nil.
func (b *builder) blockedReason() *condition.Problem {
	dispatch := b.Snapshot.DispatchStatus
	if dispatch == nil || dispatch.Generation != b.Scan.Generation {
		return nil
	}
	return &dispatch.Problem
}

// setRunResult sets the time at which the run finished, and the time at which it succeeded, once each.
func (b *builder) setRunResult(finished, succeeded bool) {
	run := *b.status.Run
	if finished && run.FinishedAt == nil {
		run.FinishedAt = &b.apiNow
	}
	if succeeded && !run.Succeeded {
		run.Succeeded = true
		b.status.LastScanCompletedAt = &b.apiNow
	}
	b.status.Run = &run
}

func (b *builder) setNextScheduledScan(spec *scanspec.Spec) {
	b.status.NextScheduledScanAt = nil
	next := progress.NextRun(progress.RunOf(&b.status), spec, string(b.Scan.UID))
	if !next.IsZero() && !spec.Suspend {
		b.status.NextScheduledScanAt = new(progress.APITime(next))
	}
}

// setWarnings lists the watcher's warnings. It adds one if the Jobs of an unfinished scan are blocked, and one if
// refs collide.
func (b *builder) setWarnings(spec *scanspec.Spec, readyReason string) {
	var warnings []kusari.Warning
	for _, warning := range b.Snapshot.Scan.Warnings {
		warnings = append(warnings, kusari.Warning(warning))
	}

	needsJobs := readyReason == kusari.ReasonScanning || readyReason == kusari.ReasonScanFailed
	if message := progress.BlockedMessage(b.blockedReason(), b.Snapshot.Jobs); needsJobs && message != "" {
		warnings = append(warnings, kusari.Warning{Reason: kusari.WarningJobsBlocked, Message: message})
	}
	if spec.Output.Type != kusari.OutputCatalog {
		warnings = append(warnings, collisionWarnings(b.Snapshot.Images, b.ImageScans)...)
	}
	b.status.Warnings = warnings
}

func (b *builder) setReady(reason, message string) {
	ready := kusari.Condition{
		Type:               kusari.ConditionReady,
		Status:             metav1.ConditionFalse,
		Reason:             reason,
		Message:            message,
		ObservedGeneration: b.Scan.Generation,
		LastTransitionTime: &b.apiNow,
	}
	if reason == kusari.ReasonScanCompleted {
		ready.Status = metav1.ConditionTrue
	}
	if previous := b.status.Ready(); previous.Status == ready.Status && previous.LastTransitionTime != nil {
		ready.LastTransitionTime = previous.LastTransitionTime
	}

	b.status.Conditions = []kusari.Condition{ready}
	b.status.ObservedGeneration = b.Scan.Generation
}
