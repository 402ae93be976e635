package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// Event is a public event, with what it takes to address it.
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
		if err := b.announce(ctx, event); err != nil {
			return fmt.Errorf("publishing %s: %w", event.Type, err)
		}
		published.WithLabelValues(string(event.Type)).Inc()
	}
	return nil
}

func (b *Bus) announce(ctx context.Context, event Event) error {
	if err := b.Ready(nil); err != nil {
		return err
	}
	data, err := json.Marshal(event.Body)
	if err != nil {
		return err
	}
	msg := &nats.Msg{
		Subject: event.Type.Subject(b.opts.Prefix, event.Scan.Namespace, event.Scan.Name),
		Header:  nats.Header{"Content-Type": {"application/cloudevents+json"}, jetstream.MsgIDHeader: {event.ID}},
		Data:    data,
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = b.js.PublishMsg(ctx, msg)
	if errors.Is(err, jetstream.ErrNoStreamResponse) || errors.Is(err, context.DeadlineExceeded) {
		// The stream may have been deleted. Starting over creates it, and queues every scan.
		b.restart(fmt.Errorf("the stream of events did not answer: %w", err))
	}
	return err
}

func (b *Bus) ensureEvents(ctx context.Context) error {
	_, err := b.ensure(ctx, jetstream.StreamConfig{
		Name:        messages.EventStream(b.opts.Prefix),
		Description: "Stocktake's public events",
		Subjects:    []string{messages.EventSubjects(b.opts.Prefix)},
		MaxAge:      messages.EventRetention,
		MaxBytes:    b.opts.EventsMaxBytes,
		// It covers a failover, which spares subscribers most repeats.
		Duplicates: 2 * time.Minute,
	})
	return err
}
