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

// sendHeartbeats runs in the leader. It vouches only for the scans that it is keeping up with.
func (r *reconciler) sendHeartbeats(ctx context.Context) error {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		var heartbeat statemsg.Heartbeat
		for key := range r.published.Range {
			if uid := key.(types.UID); !r.feeds.Interrupted(uid) {
				heartbeat.Current = append(heartbeat.Current, string(uid))
			}
		}
		if err := r.bus.PublishHeartbeat(ctx, heartbeat); err != nil && !errors.Is(err, bus.ErrNotSynced) && ctx.Err() == nil {
			log.FromContext(ctx).Info("Could not publish a heartbeat", "cause", err.Error())
		}
	}, bus.HeartbeatEvery)
	return nil
}
