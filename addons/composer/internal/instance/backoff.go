package instance

import (
	"time"

	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
)

const maxRetryDelay = 5 * time.Minute

// failure remembers a failed Helm operation. The operation itself causes watch events, which would
// restart it at once if the controller relied on the work queue's backoff.
type failure struct {
	// operation identifies what failed. It is the digest of a revision's inputs, or uninstallOperation.
	operation string
	err       error
	count     int
	retryAt   time.Time
}

// blocks reports whether it is too early to run the operation. A different operation is never blocked.
func (f failure) blocks(operation string, now time.Time) bool {
	return f.operation == operation && !now.After(f.retryAt)
}

// next returns the failure that follows f. The delay doubles for as long as the same operation keeps failing.
func (f failure) next(operation string, err error, firstDelay time.Duration, now time.Time) failure {
	count := 1
	if f.operation == operation {
		count = f.count + 1
	}
	delay := backoff.Exponential{First: firstDelay, Max: maxRetryDelay}.Delay(count)
	return failure{operation: operation, err: err, count: count, retryAt: now.Add(delay)}
}

// lastFailure returns the zero value if the instance has no recorded failure.
func (rc *reconciliation) lastFailure() failure {
	stored, _ := rc.failures.Load(rc.key)
	last, _ := stored.(failure)
	return last
}

// recordFailure starts or extends the backoff, and requeues the instance for when it ends.
func (rc *reconciliation) recordFailure(operation string, err error) {
	next := rc.lastFailure().next(operation, err, rc.Retry, time.Now())
	rc.failures.Store(rc.key, next)
	rc.requeue.At(next.retryAt)
}

// backOff requeues the instance for when its backoff ends, and returns the error that caused the backoff.
func (rc *reconciliation) backOff() error {
	last := rc.lastFailure()
	rc.requeue.At(last.retryAt)
	return last.err
}
