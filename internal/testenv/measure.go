package testenv

import (
	"slices"
	"time"
)

// Percentile returns the nearest-rank percentile. The number of samples must be a multiple of 100.
func Percentile(samples []time.Duration, percent int) time.Duration {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[len(sorted)*percent/100-1]
}

// Milliseconds converts a duration for a benchmark's report.
func Milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }
