// Package schedule parses a scan's cron expression or interval, and computes when its next run is due. The
// scheduler triggers a run at that time, and the aggregator shows the time in status. It reads no clock.
package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

// Schedule is a cron expression or an interval.
type Schedule interface {
	// Next returns the first trigger time after anchor, without jitter. It returns zero if there is none.
	Next(anchor time.Time) time.Time
}

// Jitter returns a scan's fixed delay of 0 to 59 seconds, which spreads out scans that share a schedule.
func Jitter(uid string) time.Duration {
	sum := sha256.Sum256([]byte(uid))
	return time.Duration(binary.BigEndian.Uint16(sum[:])%60) * time.Second
}

// NextRun returns when the following run is due, or the zero time while run is unfinished. It counts from the
// end of run, so any number of missed trigger times result in a single run.
func NextRun(run statemsg.Run, schedule Schedule, uid string) time.Time {
	if run.FinishedAt.IsZero() {
		return time.Time{}
	}

	anchor := run.SucceededAt
	if anchor.IsZero() {
		anchor = run.FinishedAt
	}

	next := schedule.Next(anchor)
	if next.IsZero() {
		return next
	}
	return next.Add(Jitter(uid)).UTC().Truncate(time.Second)
}

// Earliest returns the earlier of two times. It ignores a zero time.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
