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

// forgetAfter drops the confirmation of a scan that has been deleted.
const forgetAfter = time.Hour

// PublishHeartbeat goes through the stream, so a reader that gets it has every earlier message.
func (b *Bus) PublishHeartbeat(ctx context.Context, heartbeat statemsg.Heartbeat) error {
	data, err := json.Marshal(heartbeat)
	if err != nil {
		return err
	}
	b.mu.Lock()
	epoch, err := b.claimEpoch()
	b.mu.Unlock()
	if err == nil {
		_, err = b.send(ctx, []change{{statemsg.LeaderKey(b.opts.Service), data}}, epoch)
	}
	return err
}

// confirm goes by this process's clock, so clocks need not agree. The caller holds mu.
func (b *Bus) confirm(key statemsg.Key, data []byte) {
	now := time.Now()
	var heartbeat statemsg.Heartbeat
	if key.Kind == statemsg.KindScan && len(data) > 0 {
		b.heartbeat, b.confirmed[types.UID(key.Scan)] = now, now
	} else if key == statemsg.LeaderKey("watcher") && json.Unmarshal(data, &heartbeat) == nil {
		b.heartbeat = now
		for _, uid := range heartbeat.Current {
			b.confirmed[types.UID(uid)] = now
		}
		maps.DeleteFunc(b.confirmed, func(_ types.UID, at time.Time) bool { return now.Sub(at) > forgetAfter })
	}
}

// LastHeartbeat is when the watcher was last heard. It is zero if it never was.
func (b *Bus) LastHeartbeat() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.heartbeat
}
