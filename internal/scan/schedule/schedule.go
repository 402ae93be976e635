// Package schedule parses a scan's cron expression or interval, and computes its trigger times. It reads no
// clock.
package schedule

import (
	"crypto/sha256"
	"encoding/binary"
	"time"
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

// Earliest returns the earlier of two times. It ignores a zero time.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || (!b.IsZero() && b.Before(a)) {
		return b
	}
	return a
}
