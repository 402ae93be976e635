package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// openConsumer creates any missing stream, and a consumer that reads the state stream from the beginning.
func (b *Bus) openConsumer(ctx context.Context) (jetstream.Stream, jetstream.Consumer, error) {
	if !b.conn.IsConnected() {
		return nil, nil, errors.Join(nats.ErrDisconnected, b.conn.LastError())
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()

	stream, err := b.ensureStream(ctx, b.stateStreamConfig())
	if err != nil {
		return nil, nil, err
	}
	if b.opts.PublishesEvents {
		if _, err := b.ensureStream(ctx, b.eventStreamConfig()); err != nil {
			return nil, nil, err
		}
	}

	consumer, err := stream.CreateConsumer(ctx, b.consumerConfig())
	if err != nil {
		return nil, nil, fmt.Errorf("creating a consumer: %w", err)
	}
	return stream, consumer, nil
}

// ensureStream creates a missing stream. It never updates one, because an administrator may have tuned it.
func (b *Bus) ensureStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := b.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		config.Replicas = b.opts.Replicas
		stream, err = b.js.CreateStream(ctx, config)
	}
	if err != nil {
		const format = "opening the stream %s, which needs JetStream on NATS 2.11 or later: %w"
		return nil, fmt.Errorf(format, config.Name, err)
	}
	return stream, nil
}

// deleteConsumer is best effort. If it fails, the server deletes the inactive consumer after a minute.
func deleteConsumer(ctx context.Context, stream jetstream.Stream, consumer jetstream.Consumer) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = stream.DeleteConsumer(ctx, consumer.CachedInfo().Name)
}

func (b *Bus) stateStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:              statemsg.StateStream(b.opts.Prefix),
		Description:       "Stocktake's internal state, which its services rebuild if it is lost",
		Subjects:          []string{statemsg.StateSubjects(b.opts.Prefix)},
		MaxMsgsPerSubject: 1,
		AllowMsgTTL:       true,
		MaxBytes:          b.opts.StateMaxBytes,
		// A full stream rejects the new message, which its producer notices, instead of dropping an old one.
		Discard: jetstream.DiscardNew,
	}
}

func (b *Bus) eventStreamConfig() jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:        messages.EventStream(b.opts.Prefix),
		Description: "Stocktake's public events",
		Subjects:    []string{messages.EventSubjects(b.opts.Prefix)},
		MaxAge:      messages.EventRetention,
		MaxBytes:    b.opts.EventsMaxBytes,
		// The duplicate window outlasts a leader failover, so subscribers seldom see an event twice.
		Duplicates: 2 * time.Minute,
	}
}

func (b *Bus) consumerConfig() jetstream.ConsumerConfig {
	filters := []string{statemsg.KindLeader.Filter(b.opts.Prefix)}
	for _, kind := range b.opts.Kinds {
		filters = append(filters, b.opts.Shard.Filters(b.opts.Prefix, kind)...)
	}
	return jetstream.ConsumerConfig{
		Description:       b.opts.Service,
		FilterSubjects:    filters,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: time.Minute,
	}
}
