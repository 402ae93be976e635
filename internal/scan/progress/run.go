package progress

import (
	"encoding/json"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// SpecOf returns a scan's parsed spec. It returns nil if the scan is nil, has a problem or has an invalid spec.
func SpecOf(scan *statemsg.Scan) *scanspec.Spec {
	if scan == nil || scan.Problem != nil {
		return nil
	}
	var spec kusari.NamespaceScanSpec
	if err := json.Unmarshal(scan.Spec, &spec); err != nil {
		return nil
	}
	parsed, _ := scanspec.Parse(&spec)
	return parsed
}

// RunOf converts status.run to its message type. It returns the zero Run before the first run.
func RunOf(status *kusari.NamespaceScanStatus) statemsg.Run {
	stored := status.Run
	if stored == nil {
		return statemsg.Run{}
	}

	run := statemsg.Run{
		Number:      stored.Number,
		Cause:       stored.Cause,
		ConfigHash:  stored.ConfigHash,
		Scanner:     stored.Scanner,
		RequestedAt: stored.RequestedAt,
	}
	if stored.StartedAt != nil {
		run.StartedAt = stored.StartedAt.UTC()
	}
	if stored.FinishedAt != nil {
		run.FinishedAt = stored.FinishedAt.UTC()
	}
	if stored.Succeeded && status.LastScanCompletedAt != nil {
		run.SucceededAt = status.LastScanCompletedAt.UTC()
	}
	return run
}

// NextRun returns when the following run is due, or the zero time while run is unfinished. It counts from the
// end of run, so any number of missed trigger times result in a single run.
func NextRun(run statemsg.Run, parsed *scanspec.Spec, uid string) time.Time {
	if run.FinishedAt.IsZero() {
		return time.Time{}
	}

	anchor := run.SucceededAt
	if anchor.IsZero() {
		anchor = run.FinishedAt
	}

	next := parsed.Schedule.Next(anchor)
	if next.IsZero() {
		return next
	}
	return next.Add(schedule.Jitter(uid)).UTC().Truncate(time.Second)
}
