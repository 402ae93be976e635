package bus

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

// HeartbeatEvery is how often the watcher publishes a heartbeat.
const HeartbeatEvery = 2 * time.Second

// confirmationTTL is how long a scan stays in Bus.confirmedAt, so that deleted scans do not pile up there.
const confirmationTTL = time.Hour

// PublishHeartbeat sends a heartbeat on the state stream, so a reader that receives it has also received
// every earlier message.
func (b *Bus) PublishHeartbeat(ctx context.Context, heartbeat statemsg.Heartbeat) error {
	data, err := json.Marshal(heartbeat)
	if err != nil {
		return err
	}

	b.mu.Lock()
	epoch, err := b.acquireEpoch()
	b.mu.Unlock()
	if err != nil {
		return err
	}

	_, err = b.send(ctx, []change{{key: statemsg.LeaderKey(b.opts.Service), data: data}}, epoch)
	return err
}

// recordHeartbeat notes the arrival of a watcher's heartbeat. A Scan message counts as a heartbeat for that
// one scan, and other messages are ignored. The time is this process's, so clock skew does not matter. The
// caller holds mu.
func (b *Bus) recordHeartbeat(key statemsg.Key, data []byte) {
	now := time.Now()
	if key.Kind == statemsg.KindScan && len(data) > 0 {
		b.lastHeartbeat = now
		b.confirmedAt[types.UID(key.Scan)] = now
		return
	}
	if key != statemsg.LeaderKey("watcher") {
		return
	}

	var heartbeat statemsg.Heartbeat
	if err := json.Unmarshal(data, &heartbeat); err != nil {
		return
	}
	b.lastHeartbeat = now
	for _, uid := range heartbeat.Current {
		b.confirmedAt[types.UID(uid)] = now
	}
	maps.DeleteFunc(b.confirmedAt, func(_ types.UID, at time.Time) bool { return now.Sub(at) > confirmationTTL })
}

// LastHeartbeat returns when the watcher's latest heartbeat arrived, or the zero time if none has.
func (b *Bus) LastHeartbeat() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lastHeartbeat
}
