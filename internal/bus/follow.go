package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

const (
	requestTimeout = 5 * time.Second
	retryWait      = 250 * time.Millisecond
	// minChecksBeforeResync delays a requested resync, so that a caller who keeps asking for one cannot make
	// the Bus rebuild its view all the time.
	minChecksBeforeResync = 4
)

// errResync ends a call of follow when nothing has failed.
var errResync = errors.New("periodic resync")

// Start follows the stream until ctx ends, or until a newer leader of this service appears.
//
// It never resumes a consumer. After any error it reads the stream from the beginning into a new view,
// because NATS does not tell a consumer that its stream was recreated or rolled back.
func (b *Bus) Start(ctx context.Context) error {
	defer b.conn.Close()
	var lastLogged string
	for {
		wasSynced, err := b.follow(ctx)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, ErrStaleLeader):
			return err
		case errors.Is(err, errResync):
			continue
		}

		cause := redact.Text(err.Error(), 500)
		if wasSynced || cause != lastLogged {
			lastLogged = cause
			b.opts.Log.Info("Waiting for the NATS stream", "cause", cause)
		}

		select {
		case <-ctx.Done():
		case <-time.After(retryWait):
		}
	}
}

// follow builds a new view from one consumer, and keeps the view up to date until something goes wrong.
func (b *Bus) follow(parent context.Context) (wasSynced bool, err error) {
	ctx, cancel := context.WithCancelCause(parent)
	defer cancel(nil)
	b.mu.Lock()
	b.cancelFollow = cancel
	b.mu.Unlock()
	defer b.markUnsynced()

	stream, consumer, err := b.openConsumer(ctx)
	if err != nil {
		return false, err
	}
	defer deleteConsumer(parent, stream, consumer)

	iterator, err := consumer.Messages(
		jetstream.PullMaxMessages(256),
		jetstream.PullHeartbeat(requestTimeout),
		jetstream.WithMessagesErrOnMissingHeartbeat(true),
	)
	if err != nil {
		return false, err
	}
	defer iterator.Stop()

	v := newView()
	v.streamCreated = stream.CachedInfo().Created
	v.replayEnd = stream.CachedInfo().State.LastSeq
	go func() { cancel(b.monitorStream(ctx, v)) }()

	return b.consume(ctx, iterator, v, consumer.CachedInfo().NumPending)
}

// consume applies messages to v until it fails, and makes v the active view once no message is pending.
func (b *Bus) consume(
	ctx context.Context, iterator jetstream.MessagesContext, v *view, pending uint64,
) (wasSynced bool, err error) {
	for expected := uint64(1); ; expected++ {
		if !wasSynced && pending == 0 {
			wasSynced = true
			b.activateView(v)
		}

		msg, err := iterator.Next(jetstream.NextContext(ctx))
		if err != nil {
			return wasSynced, errors.Join(context.Cause(ctx), ignoreCanceled(err))
		}
		meta, err := msg.Metadata()
		if err != nil || meta.Sequence.Consumer != expected {
			return wasSynced, errors.Join(errors.New("a message was dropped"), err)
		}

		pending = meta.NumPending
		lagGauge.Set(float64(pending))
		if err := b.receive(v, msg, meta.Sequence.Stream); err != nil {
			return wasSynced, err
		}
	}
}

func ignoreCanceled(err error) error {
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}

// monitorStream compares v with the stream periodically, and returns the first reason to rebuild v.
func (b *Bus) monitorStream(ctx context.Context, v *view) error {
	resync := time.After(b.opts.ResyncEvery)
	var previousSequence uint64
	for checks := 1; ; checks++ {
		select {
		case <-ctx.Done():
			return nil
		case <-resync:
			return errResync
		case <-time.After(b.opts.CheckEvery):
		}

		b.mu.Lock()
		sequence := v.sequence
		entryCount := v.entryCount
		resyncRequested := v.resyncRequested
		catchingUp := b.view != v
		b.mu.Unlock()
		if resyncRequested && checks >= minChecksBeforeResync {
			return errResync
		}

		stream, err := b.js.Stream(ctx, statemsg.StateStream(b.opts.Prefix))
		if err != nil {
			return fmt.Errorf("checking the stream: %w", err)
		}
		info := stream.CachedInfo()
		switch {
		case !info.Created.Equal(v.streamCreated):
			return errors.New("the stream was recreated")
		case info.State.LastSeq < sequence:
			return errors.New("the stream moved backwards")
		case info.State.Msgs < entryCount:
			return errors.New("messages were removed from the stream")
		case catchingUp && checks > 1 && sequence == previousSequence:
			// If the last pending message expires before its delivery, the view never catches up.
			return errors.New("reading the stream stalled")
		}
		previousSequence = sequence
	}
}
