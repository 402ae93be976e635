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

// listener is called with mu held, so it must not block.
type listener func(types.UID)

// Source queues a scan whenever anyone else changes its messages. When the view is rebuilt it
// queues every scan that the old or the new view knows, and every one that met ErrNotLive.
func (b *Bus) Source() source.TypedSource[types.UID] {
	return SourceFor(b, func(uid types.UID) types.UID { return uid })
}

// SourceFor is Source for a controller whose requests are not scans.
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

// receive applies one message to a view, which may still be catching up.
func (b *Bus) receive(v *view, msg jetstream.Msg, sequence uint64) error {
	key, err := statemsg.ParseSubject(b.opts.Prefix, msg.Subject())
	epoch, _ := strconv.ParseInt(msg.Headers().Get(statemsg.EpochHeader), 10, 64) // none counts as the oldest

	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.advance()
	v.sequence = sequence
	if err != nil || !v.apply(key, epoch, msg.Data()) {
		b.opts.Log.Info("Ignoring a message that is malformed or from a deposed leader", "subject", msg.Subject())
		received.WithLabelValues("ignored").Inc()
	} else {
		received.WithLabelValues("accepted").Inc()
		if sequence > v.opened { // an earlier message may be from a watcher that is long gone
			b.confirm(key, msg.Data())
		}
	}
	if b.epoch != 0 && v.epochs[b.opts.Service] > b.epoch {
		return ErrStaleLeader
	}
	// A lagging replica can deliver an earlier view's messages late, and those are news to this one.
	own := key.Producer() == b.opts.Service && epoch == b.epoch && !b.opts.DisableFencing && sequence > v.opened
	if b.view == v && err == nil && key.Kind != statemsg.KindLeader && !own {
		b.notify(types.UID(key.Scan))
	}
	return nil
}

// adopt swaps in a view that has caught up.
func (b *Bus) adopt(fresh *view) {
	b.mu.Lock()
	defer b.mu.Unlock()
	old := b.view
	b.view, b.live = fresh, true
	b.advance()
	following.Set(1)
	if !old.created.Equal(fresh.created) {
		b.opts.Log.Info("Following the NATS stream", "scans", len(fresh.scans), "messages", fresh.held)
	}
	for uid := range old.scans {
		b.notify(uid)
	}
	for uid := range fresh.scans {
		b.notify(uid)
	}
	for uid := range b.deferred {
		b.notify(uid)
	}
	clear(b.deferred)
}

// suspend keeps the view for readers, and marks it as possibly old.
func (b *Bus) suspend() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.live = false
	b.advance()
	following.Set(0)
}
