package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

const (
	requestTimeout = 5 * time.Second
	retryWait      = 250 * time.Millisecond
)

var errResync = errors.New("periodic resync")

// Start follows the stream until ctx ends, or until a newer leader of this service appears.
//
// It never resumes a consumer. After any doubt it reads the stream again from the start into a new
// view, because a stream can be recreated or move backwards without a consumer being told.
func (b *Bus) Start(ctx context.Context) error {
	defer b.conn.Close()
	var reported string
	for {
		wasLive, err := b.follow(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, ErrStaleLeader):
			return err
		case errors.Is(err, errResync):
			continue
		}
		if text := redact.Text(err.Error(), 500); wasLive || text != reported {
			reported = text
			b.opts.Log.Info("Waiting for the NATS stream", "cause", text)
		}
		select {
		case <-ctx.Done():
		case <-time.After(retryWait):
		}
	}
}

// follow is one pass: it builds a view, swaps it in once it has caught up, and keeps it current.
func (b *Bus) follow(parent context.Context) (wasLive bool, err error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	b.mu.Lock()
	b.interrupt = cancel
	b.mu.Unlock()
	defer b.suspend()

	stream, consumer, err := b.open(ctx)
	if err != nil {
		return false, err
	}
	defer b.discard(parent, stream, consumer)
	feed, err := consumer.Messages(jetstream.PullMaxMessages(256), jetstream.PullHeartbeat(requestTimeout),
		jetstream.WithMessagesErrOnMissingHeartbeat(true))
	if err != nil {
		return false, err
	}
	defer feed.Stop()

	fresh := newView()
	fresh.created, fresh.opened = stream.CachedInfo().Created, stream.CachedInfo().State.LastSeq
	go func() { cancel(b.audit(ctx, fresh)) }()
	if consumer.CachedInfo().NumPending == 0 {
		wasLive = true
		b.adopt(fresh)
	}
	for delivered := uint64(1); ; delivered++ {
		msg, err := feed.Next(jetstream.NextContext(ctx))
		if err != nil {
			return wasLive, errors.Join(context.Cause(ctx), ignoreCancel(err))
		}
		meta, err := msg.Metadata()
		if err != nil || meta.Sequence.Consumer != delivered {
			return wasLive, errors.Join(errors.New("a message was dropped"), err)
		}
		lag.Set(float64(meta.NumPending))
		if err := b.receive(fresh, msg, meta.Sequence.Stream); err != nil {
			return wasLive, err
		}
		if !wasLive && meta.NumPending == 0 {
			wasLive = true
			b.adopt(fresh)
		}
	}
}

func ignoreCancel(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

func (b *Bus) open(ctx context.Context) (jetstream.Stream, jetstream.Consumer, error) {
	if !b.conn.IsConnected() {
		return nil, nil, errors.Join(nats.ErrDisconnected, b.conn.LastError())
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := b.ensure(ctx, jetstream.StreamConfig{
		Name:              statemsg.StateStream(b.opts.Prefix),
		Description:       "Stocktake's internal state, which its services rebuild if it is lost",
		Subjects:          []string{statemsg.StateSubjects(b.opts.Prefix)},
		MaxMsgsPerSubject: 1,
		AllowMsgTTL:       true,
		MaxBytes:          b.opts.StateMaxBytes,
		// A full stream refuses a message, so that its producer knows, and drops no other.
		Discard: jetstream.DiscardNew,
	})
	if err != nil {
		return nil, nil, err
	}
	if b.opts.PublishesEvents {
		if err := b.ensureEvents(ctx); err != nil {
			return nil, nil, err
		}
	}
	filters := []string{statemsg.KindLeader.Filter(b.opts.Prefix)}
	for _, kind := range b.opts.Kinds {
		filters = append(filters, b.opts.Shard.Filters(b.opts.Prefix, kind)...)
	}
	consumer, err := stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		Description:       b.opts.Service,
		FilterSubjects:    filters,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: time.Minute,
	})
	if err != nil {
		return nil, nil, fmt.Errorf("creating a consumer: %w", err)
	}
	return stream, consumer, nil
}

// ensure creates a stream that is missing, and leaves one that exists as its operator tuned it.
func (b *Bus) ensure(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := b.js.Stream(ctx, config.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		config.Replicas = b.opts.Replicas
		stream, err = b.js.CreateStream(ctx, config)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the stream %s, which needs JetStream on NATS 2.11 or later: %w", config.Name, err)
	}
	return stream, nil
}

// discard frees the consumer now. If that fails, the server drops it after a minute.
func (b *Bus) discard(ctx context.Context, stream jetstream.Stream, consumer jetstream.Consumer) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = stream.DeleteConsumer(ctx, consumer.CachedInfo().Name)
}

// audit returns once there is a reason to rebuild the view.
func (b *Bus) audit(ctx context.Context, v *view) error {
	resync := time.After(b.opts.ResyncEvery)
	var stalledAt *uint64
	for checks := 1; ; checks++ {
		select {
		case <-ctx.Done():
			return nil
		case <-resync:
			return errResync
		case <-time.After(b.opts.CheckEvery):
		}
		b.mu.Lock()
		sequence, held, doubted, adopted := v.sequence, v.held, v.doubted, b.view == v
		b.mu.Unlock()
		if doubted && checks > 3 { // a doubt that lasts must not keep the view rebuilding
			return errResync
		}
		stream, err := b.js.Stream(ctx, statemsg.StateStream(b.opts.Prefix))
		if err != nil {
			return fmt.Errorf("checking the stream: %w", err)
		}
		switch info := stream.CachedInfo(); {
		case !info.Created.Equal(v.created):
			return errors.New("the stream was recreated")
		case info.State.LastSeq < sequence:
			return errors.New("the stream moved backwards")
		case info.State.Msgs < held:
			return errors.New("messages were removed from the stream")
		case !adopted && stalledAt != nil && *stalledAt == sequence:
			// The last pending message can expire before it is delivered.
			return errors.New("reading the stream stalled")
		}
		stalledAt = &sequence
	}
}
