package worker

import (
	"context"
	"time"

	"github.com/go-logr/logr"

	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
)

// logEvery limits how often a failure that lasts is logged.
const logEvery = time.Minute

var retryDelay = backoff.Exponential{First: 250 * time.Millisecond, Max: 10 * time.Second}

// failureLog counts the consecutive failures of one loop.
type failureLog struct {
	count    int
	loggedAt time.Time
}

// record takes the outcome of an attempt, and returns how long to wait before the next.
func (f *failureLog) record(ctx context.Context, log logr.Logger, message string, err error) time.Duration {
	if err == nil || ctx.Err() != nil {
		f.count = 0
		return 0
	}
	f.count++
	if time.Since(f.loggedAt) >= logEvery {
		f.loggedAt = time.Now()
		log.Info(message, "cause", err.Error())
	}
	return retryDelay.Delay(f.count)
}
