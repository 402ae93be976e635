package admit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/scan/schedule"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// input is all that is known of one scan.
type input struct {
	uid     types.UID
	view    bus.Snapshot
	records progress.ImageScans
	jobs    []held
}

// held is a Job that exists.
type held struct {
	name           string
	task           *task.Task
	active, failed bool
}

func (in input) recorded(job held) bool {
	return progress.HasResult(in.records.Status(job.task.Key), job.task.Run, job.task.Attempt)
}

// queue is one scan's images that are due, most urgent first.
type queue struct {
	uid    types.UID
	scan   *statemsg.Scan
	plan   *scanspec.Plan
	run    progress.Run
	images []*statemsg.Image
	// waiting are the images that would be due but for their registry, and paused says so.
	waiting []*statemsg.Image
	paused  hold
	// active counts its unfinished Jobs, and turn orders its last admission among all scans'.
	active int
	turn   uint64
	// store is nil until the API server has been asked about the scan and its store.
	store *store
}

// newQueue returns nil for a scan that may start nothing now.
func newQueue(in input, now time.Time, wake *app.Wakeup) *queue {
	plan := scanspec.FromMessage(in.view.Scan)
	if plan == nil || plan.Suspend || !in.view.Complete() || in.view.Scan.Run.ConfigHash != plan.ConfigHash() {
		return nil
	}
	q := &queue{uid: in.uid, scan: in.view.Scan, plan: plan, run: progress.Run{Run: in.view.Scan.Run, IfChanged: plan.IfChanged}}
	// One Job at a time per image, so that results are recorded in the order that they were stored.
	busy, lookups := map[string]bool{}, lookups{}
	for _, job := range in.jobs {
		if job.active {
			q.active++
		}
		if t := job.task; job.active || !in.recorded(job) {
			busy[t.Key] = true
			lookups.add(t.Image.Digest, t.Image.Platform, t.Image.Refs)
		}
	}
	tags := in.records.TagSBOMs(q.run)
	for key, image := range candidates(in, plan) {
		notBefore, due := progress.Due(q.run, image, tags.Reuse(q.run, image, in.records.Status(key)))
		if !due || busy[key] || !permitted(q.scan.Grants, image) {
			continue
		}
		if now.Before(notBefore) {
			wake.At(notBefore)
		} else {
			q.images = append(q.images, image)
			lookups.add(image.Digest, image.Platform, image.Refs)
		}
	}
	q.images = slices.DeleteFunc(q.images, lookups.mayFind)
	slices.SortFunc(q.images, func(a, b *statemsg.Image) int {
		return cmp.Or(cmp.Compare(urgency(in.records.Status(a.Key)), urgency(in.records.Status(b.Key))), a.Since.Compare(b.Since), cmp.Compare(a.Key, b.Key))
	})
	return q
}

// candidates adds, to the stream's images, those that ended before their turn and have left it.
func candidates(in input, plan *scanspec.Plan) map[string]*statemsg.Image {
	images := in.view.Images
	for key, record := range in.records {
		gone := images[key] == nil && record.Spec.OutOfScopeSince != nil
		if gone && progress.NeedsFirstScan(record.Status) && len(record.Spec.Refs) > 0 && !plan.Target.Exclude.Match(record.Spec.Refs[0]) {
			images[key] = statemsg.ImageFromSpec(&record.Spec)
		}
	}
	return images
}

// permitted is false for an image that lingers from a namespace whose grant has gone.
func permitted(permit *statemsg.Grants, image *statemsg.Image) bool {
	return permit == nil || !slices.ContainsFunc(slices.Concat(image.Pull.Secrets, image.Pull.ServiceAccounts), func(name string) bool {
		namespace, _, _ := strings.Cut(name, "/")
		return !slices.Contains(permit.Namespaces, namespace)
	})
}

// skipPaused sets aside the images at the head of the queue whose registry is paused. It returns when
// the first of them may go.
func (q *queue) skipPaused(paused pauses) (resume time.Time) {
	for len(q.images) > 0 {
		until, why := paused.of(q.images[0])
		if until.IsZero() {
			break
		}
		resume, q.paused = schedule.Earliest(resume, until), max(q.paused, why) // any, so long as it holds still
		q.images, q.waiting = q.images[1:], append(q.waiting, q.images[0])
	}
	return resume
}

// lookups are the refs, with their platforms, that are being scanned by tag or are about to be.
type lookups map[[2]string]bool

func (l lookups) add(digest, platform string, refs []string) {
	if digest == "" {
		for _, ref := range refs {
			l[[2]string{ref, platform}] = true
		}
	}
}

// mayFind reports whether a digest should wait, since it will adopt a tag's SBOM if that matches.
func (l lookups) mayFind(image *statemsg.Image) bool {
	return image.Digest != "" && slices.ContainsFunc(image.Refs, func(ref string) bool { return l[[2]string{ref, image.Platform}] })
}

// urgency is lowest for an image that has never been scanned, and highest for one that keeps failing.
func urgency(status stocktake.ImageScanStatus) int32 {
	if status.SBOM == nil && status.Failures == 0 {
		return 0
	}
	return 1 + status.Failures
}

// next returns the scan whose turn it is: the one with the fewest active Jobs, and among equals
// the one that has waited longest. It returns nil when nothing is due.
func next(queues []*queue) *queue {
	var best *queue
	for _, q := range queues {
		full := q.plan.Job.MaxConcurrent > 0 && q.active >= q.plan.Job.MaxConcurrent
		if len(q.images) > 0 && !full && (best == nil || cmp.Or(cmp.Compare(q.active, best.active), cmp.Compare(q.turn, best.turn)) < 0) {
			best = q
		}
	}
	return best
}
