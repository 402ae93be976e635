package bus

import (
	"context"
	"strconv"

	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

// listener receives the UID of a scan that needs a reconcile. It is called with mu held, so it must not block.
type listener func(types.UID)

// Source queues a scan whenever another process changes its messages. After the view is rebuilt, it queues
// every scan in the old or the new view, and every scan whose publish failed with ErrNotSynced.
func (b *Bus) Source() source.TypedSource[types.UID] {
	return SourceFor(b, func(uid types.UID) types.UID { return uid })
}

// SourceFor is like Source, but maps each scan's UID to the controller's request type.
func SourceFor[R comparable](b *Bus, request func(types.UID) R) source.TypedSource[R] {
	return source.TypedFunc[R](func(_ context.Context, queue workqueue.TypedRateLimitingInterface[R]) error {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.listeners = append(b.listeners, func(uid types.UID) { queue.Add(request(uid)) })
		for uid := range b.view.scans {
			queue.Add(request(uid))
		}
		return nil
	})
}

func (b *Bus) notify(uid types.UID) {
	for _, listen := range b.listeners {
		listen(uid)
	}
}

// receive applies one message to v, which may still be catching up, and queues the message's scan.
func (b *Bus) receive(v *view, msg jetstream.Msg, sequence uint64) error {
	key, err := statemsg.ParseSubject(b.opts.Prefix, msg.Subject())
	validSubject := err == nil
	// A message without a valid epoch gets zero, the oldest.
	epoch, _ := strconv.ParseInt(msg.Headers().Get(statemsg.EpochHeader), 10, 64)

	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.signalViewChanged()

	v.sequence = sequence
	replayed := sequence <= v.replayEnd
	accepted := validSubject && v.apply(key, epoch, msg.Data())
	if accepted {
		receivedTotal.WithLabelValues("accepted").Inc()
	} else {
		b.opts.Log.Info("Ignoring a message that is malformed or from a stale leader", "subject", msg.Subject())
		receivedTotal.WithLabelValues("ignored").Inc()
	}
	// A replayed heartbeat may be from a watcher that stopped long ago.
	if accepted && !replayed {
		b.recordHeartbeat(key, msg.Data())
	}

	if b.epoch != 0 && v.epochs[b.opts.Service] > b.epoch {
		return ErrStaleLeader
	}

	// The echo of this process's own write needs no reconcile. A replayed write is not an echo: a lagging
	// NATS replica can deliver it after v became active, and no reconcile has seen it in v.
	isEcho := key.Producer() == b.opts.Service && epoch == b.epoch && !b.opts.DisableFencing && !replayed
	aboutScan := validSubject && key.Kind != statemsg.KindLeader
	if b.view == v && aboutScan && !isEcho {
		b.notify(types.UID(key.Scan))
	}
	return nil
}

// activateView replaces the view with one that has caught up, and queues every scan.
func (b *Bus) activateView(v *view) {
	b.mu.Lock()
	defer b.mu.Unlock()

	old := b.view
	b.view = v
	b.synced = true
	b.signalViewChanged()
	syncedGauge.Set(1)
	if !old.streamCreated.Equal(v.streamCreated) {
		b.opts.Log.Info("Following the NATS stream", "scans", len(v.scans), "messages", v.entryCount)
	}

	for uid := range old.scans {
		b.notify(uid)
	}
	for uid := range v.scans {
		b.notify(uid)
	}
	for uid := range b.deferred {
		b.notify(uid)
	}
	clear(b.deferred)
}

// markUnsynced marks the view as possibly stale. Readers can still use it.
func (b *Bus) markUnsynced() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.synced = false
	b.signalViewChanged()
	syncedGauge.Set(0)
}
