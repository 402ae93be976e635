package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
)

const (
	// tombstoneTTL is longer than any reader takes to catch up.
	tombstoneTTL = time.Hour
	// maxInFlight is how many messages may wait for their acknowledgement at once.
	maxInFlight = 256
)

// PublishScan replaces a scan's Scan, Image and WorkloadSlice messages. A nil argument removes the messages
// of that kind. The Scan is sent last, and its image-set checksum is filled in if it is empty.
func (b *Bus) PublishScan(
	ctx context.Context,
	uid types.UID,
	scan *statemsg.Scan,
	images map[string]*statemsg.Image,
	workloads map[string]*statemsg.WorkloadSlice,
) error {
	if scan != nil && scan.Images == (statemsg.ImageSetChecksum{}) {
		scan.Images = statemsg.ChecksumImages(maps.Values(images))
	}

	if err := replace(ctx, b, uid, statemsg.KindImage, images); err != nil {
		return err
	}
	if err := replace(ctx, b, uid, statemsg.KindWorkloadSlice, workloads); err != nil {
		return err
	}
	return replace(ctx, b, uid, statemsg.KindScan, singleton(scan))
}

// PublishRunRequest replaces a scan's RunRequest message. A nil request removes it.
func (b *Bus) PublishRunRequest(ctx context.Context, uid types.UID, request *statemsg.RunRequest) error {
	return replace(ctx, b, uid, statemsg.KindRunRequest, singleton(request))
}

// PublishJobs replaces all of a scan's Job messages. The map is keyed by Job name.
func (b *Bus) PublishJobs(ctx context.Context, uid types.UID, jobs map[string]*statemsg.Job) error {
	return replace(ctx, b, uid, statemsg.KindJob, jobs)
}

// PublishDispatchStatus replaces a scan's DispatchStatus message. A nil status removes it.
func (b *Bus) PublishDispatchStatus(ctx context.Context, uid types.UID, status *statemsg.DispatchStatus) error {
	return replace(ctx, b, uid, statemsg.KindDispatchStatus, singleton(status))
}

// singleton returns the desired messages for a kind of which a scan has at most one.
func singleton[T any](value *T) map[string]*T {
	if value == nil {
		return nil
	}
	return map[string]*T{statemsg.None: value}
}

// change is one message to publish. It is a tombstone if data is nil.
type change struct {
	key  statemsg.Key
	data []byte
}

// replace makes desired, which is keyed by ID, the scan's only messages of one kind. It publishes only the
// differences, and returns once the view shows them.
func replace[T any](ctx context.Context, b *Bus, uid types.UID, kind statemsg.Kind, desired map[string]*T) error {
	encoded := make(map[statemsg.Key][]byte, len(desired))
	for id, value := range desired {
		data, err := json.Marshal(value)
		if err != nil {
			return err
		}
		encoded[statemsg.Key{Kind: kind, Scan: string(uid), ID: id}] = data
	}

	changes, v, epoch, err := b.diff(uid, kind, encoded)
	if err != nil {
		return err
	}

	for batch := range slices.Chunk(changes, maxInFlight) {
		sequence, err := b.send(ctx, batch, epoch)
		if err == nil {
			err = b.waitForSequence(ctx, v, sequence)
		}
		if err != nil {
			return fmt.Errorf("publishing %s messages: %w", kind, err)
		}
	}
	return nil
}

// diff returns the messages that make the stream match desired, the view that desired was compared with,
// and the epoch to publish with.
func (b *Bus) diff(
	uid types.UID, kind statemsg.Kind, desired map[statemsg.Key][]byte,
) (changes []change, v *view, epoch int64, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()

	epoch, err = b.acquireEpoch()
	if errors.Is(err, ErrNotSynced) {
		b.deferred[uid] = struct{}{}
	}
	if err != nil {
		return nil, nil, 0, err
	}

	// A new leader publishes its epoch even if nothing else differs, so that the previous leader stops.
	if b.view.epochs[b.opts.Service] < epoch {
		changes = append(changes, change{key: statemsg.LeaderKey(b.opts.Service), data: []byte("{}")})
	}

	existing := b.view.scans[uid]
	for key, data := range desired {
		if existing[key].checksum != checksum(data) {
			changes = append(changes, change{key: key, data: data})
		}
	}
	for key := range existing {
		if _, keep := desired[key]; key.Kind == kind && !keep {
			changes = append(changes, change{key: key})
		}
	}
	return changes, b.view, epoch, nil
}

// acquireEpoch returns the epoch to publish with, and chooses it on the first call. The caller holds mu.
func (b *Bus) acquireEpoch() (int64, error) {
	if !b.synced {
		return 0, ErrNotSynced
	}

	latest := b.view.epochs[b.opts.Service]
	if b.epoch == 0 {
		// The clock keeps epochs growing if the stream was lost. The stream does so if clocks are skewed.
		b.epoch = max(latest+1, time.Now().UnixMilli())
	}
	if latest > b.epoch {
		return 0, ErrStaleLeader
	}
	return b.epoch, nil
}

// send publishes the changes, waits for their acknowledgements, and returns their highest stream sequence.
func (b *Bus) send(ctx context.Context, changes []change, epoch int64) (sequence uint64, err error) {
	futures := make([]jetstream.PubAckFuture, len(changes))
	for i, c := range changes {
		msg := &nats.Msg{Subject: c.key.Subject(b.opts.Prefix), Data: c.data, Header: nats.Header{}}
		msg.Header.Set(statemsg.EpochHeader, strconv.FormatInt(epoch, 10))
		var opts []jetstream.PublishOpt
		if c.data == nil {
			opts = append(opts, jetstream.WithMsgTTL(tombstoneTTL))
		}

		futures[i], err = b.js.PublishMsgAsync(msg, opts...)
		if err != nil {
			return 0, err
		}
	}

	for i, future := range futures {
		select {
		case ack := <-future.Ok():
			sequence = max(sequence, ack.Sequence)
			publishedTotal.WithLabelValues(string(changes[i].key.Kind)).Inc()
		case err := <-future.Err():
			return 0, err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return sequence, nil
}

// waitForSequence returns once v has reached a stream sequence. A producer thus reads its own writes, and
// its next diff does not repeat them.
func (b *Bus) waitForSequence(ctx context.Context, v *view, sequence uint64) error {
	timeout := time.After(requestTimeout)
	for {
		b.mu.Lock()
		reached := v.sequence >= sequence
		active := b.synced && b.view == v
		viewChanged := b.viewChanged
		b.mu.Unlock()

		if reached {
			return nil
		}
		if !active {
			return errors.New("the stream was lost before the messages could be read back")
		}

		select {
		case <-viewChanged:
		case <-timeout:
			err := errors.New("an acknowledged message could not be read back")
			b.rebuildView(err)
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
