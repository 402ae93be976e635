package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"golang.org/x/time/rate"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/stocktake-k8s/stocktake/internal/journal"
)

const (
	flushInterval = time.Second
	// renewInterval is how often the Lease is renewed while nothing changes.
	renewInterval = 2 * time.Second
	writeTimeout  = 10 * time.Second
	// retryWhenFull is long, because finding out means reading every ConfigMap.
	retryWhenFull = time.Minute

	// A ConfigMap that is larger than backlogSize is written only once per backlogInterval.
	backlogSize     = 64 << 10
	backlogInterval = 8 * time.Second

	// maxBatchChanges keeps a batch well below the size of a ConfigMap.
	maxBatchChanges = 1000
	// maxQueuedBytes limits the batches that wait in memory. Beyond it they are dropped, which leaves a gap.
	maxQueuedBytes = 16 << 20
)

var errJournalFull = errors.New("every ConfigMap of the journal is full, because the catalog is not reading them")

// Writer writes a Recorder's changes to the journal. Only the leader may run it.
type Writer struct {
	Recorder *Recorder
	// Client must not use a cache.
	Client    client.Client
	Namespace string
	Clock     clock.PassiveClock

	// latest describes the last batch that has been queued. It is zero until a session has started.
	latest journal.Confirmation
	// written is what the Lease may confirm, and previous is what it confirmed before this session.
	written, previous journal.Confirmation
	queue             []queuedBatch
	// segment is the ConfigMap that is tried first.
	segment int
	// pausedUntil is when the queue may be written again.
	pausedUntil time.Time
	// answeredAt is when the API server last answered, and renewedAt is when the Lease was last renewed.
	answeredAt, renewedAt time.Time
}

type queuedBatch struct {
	key  string
	data []byte
}

// Run flushes until ctx ends, and then once more.
func (w *Writer) Run(ctx context.Context) {
	throttle := rate.Sometimes{Interval: time.Minute}
	flush := func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, writeTimeout)
		defer cancel()
		if err := w.Flush(ctx); err != nil && !errors.Is(err, context.Canceled) {
			throttle.Do(func() { log.FromContext(ctx).Info("Could not write the history", "cause", err.Error()) })
		}
	}
	wait.UntilWithContext(ctx, flush, flushInterval)
	// Another leader may have started by now, and a later session would silence it.
	if w.latest.Session != 0 {
		w.renewedAt, w.pausedUntil = time.Time{}, time.Time{}
		flush(context.WithoutCancel(ctx))
	}
}

// Flush writes what has changed, and confirms it. What it cannot write is left for the next call.
func (w *Writer) Flush(ctx context.Context) error {
	if w.latest.Session == 0 {
		if err := w.startSession(ctx); err != nil {
			return err
		}
	}
	now := w.Clock.Now()
	w.enqueue(w.Recorder.checkpoint(now, w.answeredAt))
	if len(w.queue) > 0 && !now.Before(w.pausedUntil) {
		if err := w.writeQueue(ctx); err != nil {
			w.dropIfTooLong()
			return err
		}
		w.renewedAt = time.Time{}
	}
	if len(w.queue) == 0 {
		w.written = w.latest
	}
	if now.Sub(w.renewedAt) < renewInterval {
		return nil
	}
	return w.renew(ctx)
}

// writeQueue pauses afterwards if the catalog is not reading, because each write replaces a whole ConfigMap.
func (w *Writer) writeQueue(ctx context.Context) error {
	for isFirst := true; len(w.queue) > 0; isFirst = false {
		count, unread, err := w.append(ctx)
		if err != nil {
			return err
		}
		w.queue, w.answeredAt = w.queue[count:], w.Clock.Now()
		if isFirst && unread > backlogSize {
			w.pausedUntil = w.answeredAt.Add(backlogInterval)
		}
	}
	return nil
}

func (w *Writer) startSession(ctx context.Context) error {
	var lease coordinationv1.Lease
	err := w.Client.Get(ctx, client.ObjectKey{Namespace: w.Namespace, Name: journal.LeaseName}, &lease)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	w.answeredAt = w.Clock.Now()
	w.previous = journal.ConfirmationOf(&lease)
	w.written = w.previous
	// The clock keeps sessions growing if the Lease was lost. The others do so if clocks are skewed.
	refused, _ := strconv.ParseInt(lease.Annotations[journal.RestartAnnotation], 10, 64)
	w.latest = journal.Confirmation{Session: max(w.Clock.Now().UnixMilli(), w.previous.Session+1, refused+1)}
	return nil
}

// endSession makes the next Flush start one, with all that is known then.
func (w *Writer) endSession() {
	w.Recorder.restart()
	w.latest, w.queue = journal.Confirmation{}, nil
}

func (w *Writer) dropIfTooLong() {
	size := 0
	for _, batch := range w.queue {
		size += len(batch.data)
	}
	if size > maxQueuedBytes {
		w.endSession()
	}
}

// enqueue puts the runs first, so that a crash in between leaves no coverage without them.
func (w *Writer) enqueue(taken changes, through time.Time) {
	var batches []journal.Batch
	for runs := range slices.Chunk(taken.runs, maxBatchChanges) {
		batches = append(batches, journal.Batch{Runs: runs})
	}
	for coverage := range slices.Chunk(taken.coverage, maxBatchChanges) {
		batches = append(batches, journal.Batch{Coverage: coverage})
	}

	for i, batch := range batches {
		w.latest.Sequence++
		batch.Session, batch.Sequence = w.latest.Session, w.latest.Sequence
		if batch.Sequence == 1 {
			batch.Previous = w.previous
		}
		if i == len(batches)-1 {
			batch.Through = through
		}
		w.queue = append(w.queue, queuedBatch{key: batch.Key(), data: journal.Encode(&batch)})
	}
	w.latest.Through = through
}

// append adds the first batches of the queue to a ConfigMap that has room. It returns their number, and the size that
// the ConfigMap had. After an error, they may have been added all the same.
func (w *Writer) append(ctx context.Context) (count, unread int, err error) {
	for range journal.Segments {
		segment := &corev1.ConfigMap{}
		key := client.ObjectKey{Namespace: w.Namespace, Name: journal.SegmentName(w.segment)}
		if err := w.Client.Get(ctx, key, segment); client.IgnoreNotFound(err) != nil {
			return 0, 0, err
		}
		if unread = sizeOf(segment); unread >= journal.MaxSegmentSize {
			w.segment = (w.segment + 1) % journal.Segments
			continue
		}

		segment.Namespace, segment.Name, segment.Labels = key.Namespace, key.Name, journal.SegmentLabels()
		count = w.fill(segment)
		if segment.ResourceVersion == "" {
			return count, unread, w.Client.Create(ctx, segment)
		}
		// A conflict means that the catalog has just deleted it.
		if err := w.Client.Update(ctx, segment); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return count, unread, err
		}
	}
	w.pausedUntil = w.Clock.Now().Add(retryWhenFull)
	return 0, 0, errJournalFull
}

func (w *Writer) fill(segment *corev1.ConfigMap) (count int) {
	if segment.BinaryData == nil {
		segment.BinaryData = map[string][]byte{}
	}
	for size := sizeOf(segment); count < len(w.queue) && size < journal.MaxSegmentSize; count++ {
		segment.BinaryData[w.queue[count].key] = w.queue[count].data
		size += len(w.queue[count].data)
	}
	return count
}

func sizeOf(segment *corev1.ConfigMap) (size int) {
	for key, data := range segment.BinaryData {
		size += len(key) + len(data)
	}
	return size
}

func (w *Writer) renew(ctx context.Context) error {
	lease := journal.NewLease(w.Namespace, w.written)
	err := w.Client.Patch(ctx, lease, client.Merge)
	if apierrors.IsNotFound(err) {
		err = w.Client.Create(ctx, lease)
	}
	if err != nil {
		return fmt.Errorf("renewing the Lease %s: %w", journal.LeaseName, err)
	}
	w.answeredAt = w.Clock.Now()
	w.renewedAt = w.answeredAt

	refused, _ := strconv.ParseInt(lease.Annotations[journal.RestartAnnotation], 10, 64)
	if refused >= w.latest.Session {
		log.FromContext(ctx).Info("Reporting all that runs again, because the catalog lacks a part of the history")
		w.endSession()
	}
	return nil
}
