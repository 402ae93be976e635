package admit

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/app"
	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/progress"
	"github.com/stocktake-k8s/stocktake/internal/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/task"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
)

// queue is one scan's images that are due, most urgent first.
type queue struct {
	uid    types.UID
	scan   *messages.Scan
	plan   *scanspec.Plan
	images []*messages.Image
	// active counts its unfinished Jobs, and turn orders its last admission among all scans'.
	active int
	turn   uint64
	// store is nil until the API server has been asked about the scan and its store.
	store *store
}

// held is a Job that exists.
type held struct {
	task   *task.Task
	active bool
}

// newQueue returns nil for a scan that may start nothing now.
func newQueue(uid types.UID, snapshot bus.Snapshot, records progress.Records, jobs []held, now time.Time, wake *app.Wakeup) *queue {
	plan := scanspec.FromMessage(snapshot.Scan)
	if plan == nil || !snapshot.Complete() || snapshot.Scan.Run.ConfigHash != plan.ConfigHash() {
		return nil
	}
	q := &queue{uid: uid, scan: snapshot.Scan, plan: plan}
	// One Job at a time per image, so that results are recorded in the order that they were stored.
	busy := map[string]bool{}
	for _, job := range jobs {
		if job.active {
			q.active++
		}
		if t := job.task; job.active || !progress.Recorded(records.Status(t.Key), t.Run, t.Attempt) {
			busy[t.Key] = true
		}
	}
	for key, image := range candidates(snapshot.Images, records) {
		switch notBefore, due := progress.Due(q.scan.Run, image, records.Status(key)); {
		case !due, busy[key]:
		case now.Before(notBefore):
			wake.At(notBefore)
		default:
			q.images = append(q.images, image)
		}
	}
	slices.SortFunc(q.images, func(a, b *messages.Image) int {
		return cmp.Or(cmp.Compare(urgency(a, records), urgency(b, records)), a.Since.Compare(b.Since), cmp.Compare(a.Key, b.Key))
	})
	return q
}

// candidates adds, to the stream's images, those that ended before their turn and have left it.
func candidates(images map[string]*messages.Image, records progress.Records) map[string]*messages.Image {
	for key, record := range records {
		if images[key] == nil && record.Spec.OutOfScopeSince != nil && progress.NeverTried(record.Status) && len(record.Spec.Refs) > 0 {
			images[key] = progress.ImageOf(record)
		}
	}
	return images
}

// urgency is lowest for an image that has never been tried, and highest for one that keeps failing.
func urgency(image *messages.Image, records progress.Records) int32 {
	status := records.Status(image.Key)
	if progress.NeverTried(status) {
		return 0
	}
	return 1 + status.Failures
}

// next returns the scan whose turn it is: the one with the fewest active Jobs, and among equals
// the one that has waited longest. It returns nil when nothing is due.
func next(queues []*queue) *queue {
	var best *queue
	for _, q := range queues {
		if len(q.images) > 0 && (best == nil || cmp.Or(cmp.Compare(q.active, best.active), cmp.Compare(q.turn, best.turn)) < 0) {
			best = q
		}
	}
	return best
}
