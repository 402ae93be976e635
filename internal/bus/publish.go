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

// tombstoneTTL outlasts any reader's catching up.
const tombstoneTTL = time.Hour

// window is how many messages may await their acknowledgement.
const window = 256

// PublishScan makes the stream hold exactly this scan, these images and these slices; nil removes
// them. The scan goes last, with its census filled in if it has none.
func (b *Bus) PublishScan(ctx context.Context, uid types.UID, scan *statemsg.Scan, images map[string]*statemsg.Image, workloads map[string]*statemsg.WorkloadSlice) error {
	if scan != nil && scan.Images == (statemsg.ImageSetChecksum{}) {
		scan.Images = statemsg.ChecksumImages(maps.Values(images))
	}
	if err := replace(ctx, b, uid, statemsg.KindImage, images); err != nil {
		return err
	}
	if err := replace(ctx, b, uid, statemsg.KindWorkloadSlice, workloads); err != nil {
		return err
	}
	return replace(ctx, b, uid, statemsg.KindScan, only(scan))
}

// PublishRunRequest makes the stream hold this fire; nil removes it.
func (b *Bus) PublishRunRequest(ctx context.Context, uid types.UID, fire *statemsg.RunRequest) error {
	return replace(ctx, b, uid, statemsg.KindRunRequest, only(fire))
}

// PublishJobs makes the stream hold exactly these Jobs, which are keyed by name.
func (b *Bus) PublishJobs(ctx context.Context, uid types.UID, jobs map[string]*statemsg.Job) error {
	return replace(ctx, b, uid, statemsg.KindJob, jobs)
}

// PublishDispatchStatus makes the stream hold this block; nil removes it.
func (b *Bus) PublishDispatchStatus(ctx context.Context, uid types.UID, dispatch *statemsg.DispatchStatus) error {
	return replace(ctx, b, uid, statemsg.KindDispatchStatus, only(dispatch))
}

func only[T any](value *T) map[string]*T {
	if value == nil {
		return nil
	}
	return map[string]*T{statemsg.None: value}
}

type change struct {
	key  statemsg.Key
	data []byte
}

// replace publishes what differs from the stream, and returns once the view shows it.
func replace[T any](ctx context.Context, b *Bus, uid types.UID, kind statemsg.Kind, wanted map[string]*T) error {
	encoded := make(map[statemsg.Key][]byte, len(wanted))
	for id, value := range wanted {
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
	for batch := range slices.Chunk(changes, window) {
		sequence, err := b.send(ctx, batch, epoch)
		if err == nil {
			err = b.await(ctx, v, sequence)
		}
		if err != nil {
			return fmt.Errorf("publishing %s messages: %w", kind, err)
		}
	}
	return nil
}

func (b *Bus) diff(uid types.UID, kind statemsg.Kind, wanted map[statemsg.Key][]byte) ([]change, *view, int64, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	epoch, err := b.claimEpoch()
	if errors.Is(err, ErrNotSynced) {
		b.deferred[uid] = struct{}{}
	}
	if err != nil {
		return nil, nil, 0, err
	}
	var changes []change
	if b.view.epochs[b.opts.Service] < epoch {
		changes = append(changes, change{statemsg.LeaderKey(b.opts.Service), []byte("{}")})
	}
	held := b.view.scans[uid]
	for key, data := range wanted {
		if held[key].sum != checksum(data) {
			changes = append(changes, change{key, data})
		}
	}
	for key := range held {
		if _, keep := wanted[key]; key.Kind == kind && !keep {
			changes = append(changes, change{key: key})
		}
	}
	return changes, b.view, epoch, nil
}

// claimEpoch returns the epoch to publish with. The caller holds mu.
func (b *Bus) claimEpoch() (int64, error) {
	if !b.live {
		return 0, ErrNotSynced
	}
	latest := b.view.epochs[b.opts.Service]
	if b.epoch == 0 {
		// The clock orders leaders when the stream has been lost, and the stream when clocks differ.
		b.epoch = max(latest+1, time.Now().UnixMilli())
	}
	if latest > b.epoch {
		return 0, ErrStaleLeader
	}
	return b.epoch, nil
}

// send returns the stream sequence of the last change.
func (b *Bus) send(ctx context.Context, changes []change, epoch int64) (sequence uint64, err error) {
	futures := make([]jetstream.PubAckFuture, len(changes))
	for i, c := range changes {
		msg := &nats.Msg{Subject: c.key.Subject(b.opts.Prefix), Data: c.data, Header: nats.Header{}}
		msg.Header.Set(statemsg.EpochHeader, strconv.FormatInt(epoch, 10))
		var opts []jetstream.PublishOpt
		if c.data == nil {
			opts = append(opts, jetstream.WithMsgTTL(tombstoneTTL))
		}
		if futures[i], err = b.js.PublishMsgAsync(msg, opts...); err != nil {
			return 0, err
		}
	}
	for i, future := range futures {
		select {
		case ack := <-future.Ok():
			sequence = max(sequence, ack.Sequence)
			published.WithLabelValues(string(changes[i].key.Kind)).Inc()
		case err := <-future.Err():
			return 0, err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
	return sequence, nil
}

// await lets a producer read its own writes, so that its next diff is against them.
func (b *Bus) await(ctx context.Context, v *view, sequence uint64) error {
	timeout := time.After(requestTimeout)
	for {
		b.mu.Lock()
		seen, following, advanced := v.sequence >= sequence, b.live && b.view == v, b.advanced
		b.mu.Unlock()
		switch {
		case seen:
			return nil
		case !following:
			return errors.New("the stream was lost on the way")
		}
		select {
		case <-advanced:
		case <-timeout:
			err := errors.New("an acknowledged message did not come back")
			b.restart(err)
			return err
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
