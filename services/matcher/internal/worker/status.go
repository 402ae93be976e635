package worker

import (
	"context"
	"reflect"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/vuln"
	"github.com/stocktake-k8s/stocktake/internal/vuln/matchapi"
)

const (
	// heartbeatEvery is the longest time between two reports. A change is reported within checkEvery.
	heartbeatEvery = 15 * time.Second
	checkEvery     = time.Second
)

// RunHeartbeat reports the status until ctx ends, whether or not there is a database.
func (w *Worker) RunHeartbeat(ctx context.Context) {
	var (
		reported   vuln.Status
		reportedAt time.Time
		failures   failureLog
	)
	for ctx.Err() == nil {
		delay := checkEvery
		if status := w.status(); !reflect.DeepEqual(status, reported) || time.Since(reportedAt) >= heartbeatEvery {
			_, err := w.report(ctx)
			if err == nil {
				reported, reportedAt = status, time.Now()
			}
			delay = max(delay, failures.record(ctx, w.Log, "Cannot report to the catalog", err))
		}
		backoff.Sleep(ctx, delay)
	}
}

// status leaves out a problem from before the current database, which Status still has until Use returns.
func (w *Worker) status() vuln.Status {
	status, current := w.Status(), w.current.Load()
	if current != nil && (status.Database == nil || status.Database.ID != current.database.ID) {
		return vuln.Status{Database: &current.database}
	}
	return status
}

func (w *Worker) report(ctx context.Context) (matchapi.StatusResponse, error) {
	w.reportMu.Lock()
	defer w.reportMu.Unlock()
	return w.Catalog.ReportStatus(ctx, w.status())
}
