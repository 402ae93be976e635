package cluster

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/scan/heartbeat"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// leaseResult is the result of getting a heartbeat Lease. A Lease that does not exist is empty, with no error.
type leaseResult struct {
	lease coordinationv1.Lease
	err   error
}

// StaleMessages returns, for each scan, why its status may be out of date. The message is "" for a current scan.
func (c *Cluster) StaleMessages(ctx context.Context, scans []kusari.NamespaceScan) []string {
	// Scans share Leases, so each is read once. A scan that names no Lease has the empty key, which needs no request.
	leases := map[client.ObjectKey]*leaseResult{{}: {}}

	messages := make([]string, len(scans))
	for i := range scans {
		key := heartbeat.KeyOf(&scans[i])
		result := leases[key]
		if result == nil {
			result = &leaseResult{}
			result.err = client.IgnoreNotFound(c.Get(ctx, key, &result.lease))
			leases[key] = result
		}

		messages[i] = heartbeat.Check(&scans[i], &result.lease, c.clock.now())
		if messages[i] != "" && result.err != nil {
			messages[i] = leaseErrorMessage(key, result.err)
		}
	}
	return messages
}

func leaseErrorMessage(key client.ObjectKey, err error) string {
	if apierrors.IsForbidden(err) {
		return fmt.Sprintf("You may not read the Lease %s, which shows that this status is current. "+
			"Stocktake is uninstalled, or the chart's heartbeatReaders leaves you out.", key)
	}
	return fmt.Sprintf("The Lease %s, which shows that this status is current, could not be read: %v", key, err)
}

// serverClock follows the Date header of the API server's responses. The local clock can be wrong by more than a
// Lease's duration.
type serverClock struct {
	offset atomic.Int64
}

func (s *serverClock) now() time.Time {
	return time.Now().Add(time.Duration(s.offset.Load()))
}

func (s *serverClock) wrap(next http.RoundTripper) http.RoundTripper {
	return clockSyncTransport{clock: s, next: next}
}

type clockSyncTransport struct {
	clock *serverClock
	next  http.RoundTripper
}

func (t clockSyncTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		t.clock.offset.Store(int64(time.Until(date)))
	}
	return response, nil
}
