// Package schedule computes when a scan's next run is due. It reads no clock.
package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

// Schedule gives the first fire time after an anchor, without jitter.
type Schedule interface {
	Next(anchor time.Time) time.Time
}

// Jitter is a scan's fixed delay of 0 to 59 seconds, which spreads scans that share a schedule.
func Jitter(uid string) time.Duration {
	sum := sha256.Sum256([]byte(uid))
	return time.Duration(binary.BigEndian.Uint16(sum[:])%60) * time.Second
}

// NextRun returns when the run that follows this one is due, or zero while this one is under way.
// It is measured from one anchor, so any number of missed windows give one run.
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

// Earliest takes the zero time to mean "none".
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
