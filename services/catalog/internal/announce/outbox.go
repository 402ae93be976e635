package announce

import (
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/catalog/internal/storage"
)

const outboxBatchSize = 100

var publishBackoff = backoff.Exponential{First: 500 * time.Millisecond, Max: 10 * time.Second}

// outbox publishes the stored events in order.
type outbox struct {
	db        storage.Announcements
	publisher *bus.Publisher
	clock     clock.PassiveClock
	// added has room for one signal.
	added chan struct{}
	// delayedSince is the time of the event that could not be published, or nil.
	delayedSince atomic.Pointer[time.Time]
}

func (o *outbox) wake() {
	select {
	case o.added <- struct{}{}:
	default:
	}
}

// Start implements manager.Runnable. No failure ends it.
func (o *outbox) Start(ctx context.Context) error {
	defer o.publisher.Close()
	for failures := 0; ctx.Err() == nil; {
		added, retry := o.added, (<-chan time.Time)(nil)
		if err := o.flush(ctx); err == nil {
			failures = 0
		} else if failures++; ctx.Err() == nil {
			log.FromContext(ctx).Info("Vulnerability events are waiting", "cause", err.Error())
			added, retry = nil, time.After(publishBackoff.Delay(failures))
		}
		select {
		case <-ctx.Done():
		case <-added:
		case <-retry:
		}
	}
	return nil
}

// flush empties the outbox, or stops at the first event that fails.
func (o *outbox) flush(ctx context.Context) error {
	for {
		events, err := o.db.Outbox(ctx, outboxBatchSize)
		if err != nil || len(events) == 0 {
			return err
		}
		var through int64
		for _, event := range events {
			if err = o.publish(ctx, event.Data); err != nil {
				break
			}
			through = event.Sequence
		}
		// A catalog that is stopping still records what it has published.
		if err := errors.Join(err, o.db.DeleteEvents(context.WithoutCancel(ctx), through)); err != nil {
			return err
		}
	}
}

// publish drops an event that the stream would no longer have, which bounds the outbox during an outage.
func (o *outbox) publish(ctx context.Context, encoded []byte) error {
	var event messages.VulnerabilityEvent
	isCurrent := json.Unmarshal(encoded, &event) == nil && o.clock.Since(event.Time) <= messages.EventRetention
	if isCurrent {
		token := messages.AdvisoryToken(event.Data.Advisory)
		subject := event.Type.Subject(o.publisher.NATS.Prefix, event.Data.Namespace, token)
		if err := o.publisher.Publish(ctx, subject, event.ID, encoded); err != nil {
			o.delayedSince.Store(&event.Time)
			return err
		}
	}
	o.delayedSince.Store(nil)
	return nil
}

// delay returns the age of the event that could not be published, or zero.
func (o *outbox) delay() time.Duration {
	if since := o.delayedSince.Load(); since != nil {
		return o.clock.Since(*since)
	}
	return 0
}
