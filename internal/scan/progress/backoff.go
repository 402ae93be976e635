package progress

import (
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// maxDoublings takes even one nanosecond to over a century. It bounds the work for a huge failure count.
const maxDoublings = 62

// Backoff is the delay before a failed image is retried. It starts at First and doubles up to Max.
type Backoff struct {
	First, Max time.Duration
}

// delay returns the delay after a number of consecutive failures.
func (b Backoff) delay(failures int32) time.Duration {
	// wait.Backoff does not cap its first delay, and takes a cap of zero to mean no cap.
	if b.First >= b.Max {
		return b.Max
	}

	backoff := wait.Backoff{Duration: b.First, Factor: 2, Cap: b.Max, Steps: min(int(failures)-1, maxDoublings)}
	for backoff.Steps > 0 {
		backoff.Step()
	}
	return backoff.Duration
}
