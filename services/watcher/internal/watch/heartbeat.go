package watch

import (
	"context"
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

// sendHeartbeats runs in the leader until ctx ends.
func (r *reconciler) sendHeartbeats(ctx context.Context) error {
	wait.UntilWithContext(ctx, r.sendHeartbeat, bus.HeartbeatEvery)
	return nil
}

// sendHeartbeat lists the scans whose latest snapshot is published and whose informers are all watching.
func (r *reconciler) sendHeartbeat(ctx context.Context) {
	var heartbeat statemsg.Heartbeat
	for key := range r.published.Range {
		if uid := key.(types.UID); !r.informers.Interrupted(uid) {
			heartbeat.Current = append(heartbeat.Current, string(uid))
		}
	}

	err := r.bus.PublishHeartbeat(ctx, heartbeat)
	if err != nil && !errors.Is(err, bus.ErrNotSynced) && ctx.Err() == nil {
		log.FromContext(ctx).Info("Could not publish a heartbeat", "cause", err.Error())
	}
}
