package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// Event is a public event. Type and Scan make up its subject, and NATS drops duplicates by its ID.
type Event struct {
	Type messages.EventType
	Scan messages.ScanRef
	ID   string
	// Body is a messages.ScanEvent or a messages.ImageEvent.
	Body any
}

// PublishEvents publishes events in order, and returns once NATS has stored them all.
func (b *Bus) PublishEvents(ctx context.Context, events ...Event) error {
	for _, event := range events {
		if err := b.publishEvent(ctx, event); err != nil {
			return fmt.Errorf("publishing %s: %w", event.Type, err)
		}
		publishedTotal.WithLabelValues(string(event.Type)).Inc()
	}
	return nil
}

func (b *Bus) publishEvent(ctx context.Context, event Event) error {
	if err := b.Ready(nil); err != nil {
		return err
	}

	data, err := json.Marshal(event.Body)
	if err != nil {
		return err
	}
	msg := newEventMessage(event.Type.Subject(b.opts.Prefix, event.Scan.Namespace, event.Scan.Name), event.ID, data)

	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = b.js.PublishMsg(ctx, msg)
	if errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, context.DeadlineExceeded) {
		// The event stream may have been deleted. Rebuilding the view recreates it, and queues every scan.
		b.rebuildView(fmt.Errorf("the event stream did not answer: %w", err))
	}
	return err
}

func newEventMessage(subject, id string, body []byte) *nats.Msg {
	header := nats.Header{"Content-Type": {"application/cloudevents+json"}, jetstream.MsgIDHeader: {id}}
	return &nats.Msg{Subject: subject, Header: header, Data: body}
}
