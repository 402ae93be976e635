// Package backoff computes the delay before a retry. Callers store their own failure count or time, so the
// delay survives a restart and can be tested without a clock.
package backoff

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// maxDoublings takes even one nanosecond to over a century. It bounds the work for a huge failure count.
const maxDoublings = 62

// Exponential is a delay that starts at First and doubles with each failure, up to Max.
type Exponential struct {
	First, Max time.Duration
}

// Delay returns the delay after a number of consecutive failures.
func (e Exponential) Delay(failures int) time.Duration {
	// wait.Backoff does not cap its first delay, and takes a cap of zero to mean no cap.
	if e.First >= e.Max {
		return e.Max
	}

	backoff := wait.Backoff{Duration: e.First, Factor: 2, Cap: e.Max, Steps: min(failures-1, maxDoublings)}
	for backoff.Steps > 0 {
		backoff.Step()
	}
	return backoff.Duration
}

// Proportional is a delay that starts at First and grows with the time since the first failure, up to Max.
// It suits work that events also trigger, where a count of failures would grow too fast.
type Proportional struct {
	First, Max time.Duration
	// Factor is how much the delay grows for each second of failure, in seconds.
	Factor float64
}

// Delay returns the delay for work that has been failing for the given time.
func (p Proportional) Delay(failingFor time.Duration) time.Duration {
	return min(p.First+time.Duration(p.Factor*float64(failingFor)), p.Max)
}

// Sleep returns after a delay, or when ctx ends.
func Sleep(ctx context.Context, delay time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(delay):
	}
}
