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

// Stale says, for each scan, why its status may be out of date, or "" if it is current.
func (c *Cluster) Stale(ctx context.Context, scans []kusari.NamespaceScan) []string {
	type answer struct {
		lease coordinationv1.Lease
		err   error
	}
	reasons, answers := make([]string, len(scans)), map[client.ObjectKey]*answer{{}: {}}
	for i := range scans {
		key := heartbeat.KeyOf(&scans[i])
		if answers[key] == nil {
			answers[key] = &answer{}
			answers[key].err = client.IgnoreNotFound(c.Get(ctx, key, &answers[key].lease))
		}
		switch reasons[i] = heartbeat.Check(&scans[i], &answers[key].lease, c.clock.now()); {
		case reasons[i] == "" || answers[key].err == nil:
		case apierrors.IsForbidden(answers[key].err):
			reasons[i] = fmt.Sprintf("You may not read the Lease %s, which shows that this status is current. Stocktake is uninstalled, or the chart's heartbeatReaders leaves you out.", key)
		default:
			reasons[i] = fmt.Sprintf("The Lease %s, which shows that this status is current, could not be read: %v", key, answers[key].err)
		}
	}
	return reasons
}

// serverClock tells the time by the API server's answers, since a laptop's clock can be far off.
type serverClock struct{ offset atomic.Int64 }

func (s *serverClock) now() time.Time { return time.Now().Add(time.Duration(s.offset.Load())) }

func (s *serverClock) wrap(next http.RoundTripper) http.RoundTripper { return clockReader{s, next} }

type clockReader struct {
	*serverClock
	next http.RoundTripper
}

func (c clockReader) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		c.offset.Store(int64(time.Until(date)))
	}
	return response, nil
}
