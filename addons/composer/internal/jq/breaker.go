package jq

import "time"

const (
	maxConsecutiveOverruns = 3
	cooldown               = time.Minute
)

// circuitBreaker suspends an expression that keeps exceeding the time or memory limit.
// There is only one worker, so such an expression would otherwise starve every other expression.
type circuitBreaker struct {
	overruns map[string]overrunHistory
}

type overrunHistory struct {
	consecutive int
	last        time.Time
}

// isOpen reports whether the expression must fail without being evaluated.
func (b *circuitBreaker) isOpen(expression string, now time.Time) bool {
	history := b.overruns[expression]
	return history.consecutive >= maxConsecutiveOverruns && now.Sub(history.last) < cooldown
}

func (b *circuitBreaker) recordOverrun(expression string, now time.Time) {
	if b.overruns == nil {
		b.overruns = map[string]overrunHistory{}
	}
	b.overruns[expression] = overrunHistory{consecutive: b.overruns[expression].consecutive + 1, last: now}
}

func (b *circuitBreaker) reset(expression string) { delete(b.overruns, expression) }
