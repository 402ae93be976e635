package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// eventReader reads the public event stream through ephemeral JetStream consumers.
type eventReader struct {
	stream  string
	subject string
	// start is where the next consumer begins. It is a time and not a sequence number, because sequence numbers
	// restart when a lost stream is recreated.
	start time.Time
	// follow keeps reading after the stored events.
	follow bool
	handle func(data []byte) error
}

// run passes each event to r.handle. While following, it replaces a lost consumer until ctx ends.
func (r *eventReader) run(ctx context.Context, conn *nats.Conn) error {
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}

	for attempt := 0; ctx.Err() == nil; attempt++ {
		consumer, err := r.createConsumer(ctx, js)
		if err != nil && attempt == 0 {
			return fmt.Errorf("reading the events: %w", err)
		}
		if err == nil {
			retry, err := r.consume(ctx, consumer)
			if !retry {
				return err
			}
		}
		time.Sleep(time.Second)
	}
	return nil
}

func (r *eventReader) createConsumer(ctx context.Context, js jetstream.JetStream) (jetstream.Consumer, error) {
	return js.CreateConsumer(ctx, r.stream, jetstream.ConsumerConfig{
		FilterSubject:     r.subject,
		DeliverPolicy:     jetstream.DeliverByStartTimePolicy,
		OptStartTime:      &r.start,
		AckPolicy:         jetstream.AckNonePolicy,
		MemoryStorage:     true,
		Replicas:          1,
		InactiveThreshold: 30 * time.Second,
	})
}

// consume reads from one consumer. retry is true if reading stopped while following.
func (r *eventReader) consume(ctx context.Context, consumer jetstream.Consumer) (retry bool, err error) {
	iterator, err := consumer.Messages(
		jetstream.PullHeartbeat(2*time.Second),
		jetstream.WithMessagesErrOnMissingHeartbeat(true),
	)
	if err != nil {
		return false, err
	}
	defer iterator.Stop()

	pending := consumer.CachedInfo().NumPending
	for r.follow || pending > 0 {
		msg, err := iterator.Next(jetstream.NextContext(ctx))
		if err != nil {
			return r.follow, err
		}
		if metadata, err := msg.Metadata(); err == nil {
			pending = metadata.NumPending
			r.start = metadata.Timestamp.Add(time.Nanosecond)
		}
		if err := r.handle(msg.Data()); err != nil {
			return false, err
		}
	}
	return false, nil
}
