package admit

import (
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var now = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

func viewOf(keys ...string) bus.Snapshot {
	view := bus.Snapshot{Synced: true, Images: map[string]*statemsg.Image{}, Scan: &statemsg.Scan{
		Spec: []byte(`{"target":{"namespaces":["a"]},"schedule":{"interval":"1h"},"scanFormat":"cyclonedx-json","output":{"type":"pvc","pvc":{"claimName":"c"}}}`),
	}}
	for _, key := range keys {
		view.Images[key] = &statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{key}}}
	}
	view.Scan.Images = statemsg.ChecksumImages(maps.Values(view.Images))
	view.Scan.Run = statemsg.Run{Number: 2, ConfigHash: scanspec.FromMessage(view.Scan).ConfigHash()}
	return view
}

func keysOf(q *queue) (keys []string) {
	for _, image := range q.images {
		keys = append(keys, image.Key)
	}
	return keys
}

func TestAQueueHoldsWhatIsDueWithNewImagesFirst(t *testing.T) {
	failed := func(retry time.Time) *stocktake.ImageScan {
		return &stocktake.ImageScan{Status: stocktake.ImageScanStatus{Run: 2, Attempts: 1, Failures: 1, Reason: "NotFound", NextRetryAt: &metav1.Time{Time: retry}}}
	}
	records := progress.ImageScans{
		"a-retry":     failed(now),
		"backing-off": failed(now.Add(time.Minute)),
		"b-rescan":    {Status: stocktake.ImageScanStatus{Run: 1, SBOM: &stocktake.SBOM{Run: 1}}},
		"d-ended":     {Spec: stocktake.ImageScanSpec{Key: "d-ended", Refs: []string{"d"}, OutOfScopeSince: &metav1.Time{Time: now}}},
	}
	jobs := []held{{task: &task.Task{Key: "from-last-run", Run: 1, Attempt: 1}, active: true}, {task: &task.Task{Key: "unrecorded", Run: 2, Attempt: 1}}}
	var wake app.Wakeup
	q := newQueue(input{view: viewOf("a-retry", "b-rescan", "c-new", "backing-off", "from-last-run", "unrecorded"), records: records, jobs: jobs}, now, &wake)
	if diff := cmp.Diff([]string{"c-new", "d-ended", "b-rescan", "a-retry"}, keysOf(q)); diff != "" {
		t.Error(diff)
	}
	if q.active != 1 || wake.After(now) != time.Minute {
		t.Errorf("%d are active, and the next retry is in %s", q.active, wake.After(now))
	}
}

func TestNothingStartsForARunThatStatusDoesNotRecord(t *testing.T) {
	view := viewOf("a")
	view.Scan.Run.ConfigHash = "superseded"
	if q := newQueue(input{view: view}, now, new(app.Wakeup)); q != nil {
		t.Errorf("queued %v", keysOf(q))
	}
}

func TestTheScanWithFewestJobsGoesNext(t *testing.T) {
	scan := func(active, limit int, turn uint64) *queue {
		return &queue{images: []*statemsg.Image{{}}, active: active, turn: turn, plan: &scanspec.Plan{Job: scanspec.Job{MaxConcurrent: limit}}}
	}
	idle, busy, recent, full, waiting := &queue{plan: &scanspec.Plan{}}, scan(2, 0, 0), scan(1, 0, 9), scan(1, 1, 1), scan(1, 2, 3)
	if got := next([]*queue{idle, busy, recent, full, waiting}); got != waiting {
		t.Errorf("got %+v", got)
	}
}

func TestARegistryIsPausedFromTheMomentThatItsJobFails(t *testing.T) {
	failed := []held{{name: "job", failed: true, task: &task.Task{Key: "k", Run: 2, Attempt: 1, Image: imageref.Source{Refs: []string{"slow.test/a"}}}}}
	said := func(pause *statemsg.RateLimit) bus.Snapshot {
		return bus.Snapshot{Jobs: map[string]*statemsg.Job{"job": {Phase: statemsg.JobFailed, RateLimit: pause}}}
	}
	recorded := func(until time.Time) progress.ImageScans {
		return progress.ImageScans{"k": {Status: stocktake.ImageScanStatus{Run: 2, Deferrals: 1, PausedRegistry: "slow.test", NextRetryAt: &metav1.Time{Time: until}}}}
	}
	for name, c := range map[string]struct {
		other input
		wait  time.Duration
	}{
		"the cause is not yet known": {input{jobs: failed}, time.Second},
		"it is another":              {input{jobs: failed, view: said(nil)}, 0},
		"it is a rate limit":         {input{jobs: failed, view: said(&statemsg.RateLimit{Registry: "slow.test", Until: now.Add(time.Hour)})}, time.Hour},
		"that is recorded":           {input{records: recorded(now.Add(time.Hour))}, time.Hour},
		"it has passed":              {input{jobs: failed, records: recorded(now)}, 0},
	} {
		var wake app.Wakeup
		paused, want := pauses{}, []string{"slow.test/b", "the.other.test/b"}
		paused.note(c.other, now)
		q := newQueue(input{view: viewOf(want...)}, now, &wake)
		if wake.At(q.skipPaused(paused)); c.wait > 0 {
			want = want[1:]
		}
		if diff := cmp.Diff(want, keysOf(q)); diff != "" || wake.After(now) != c.wait {
			t.Errorf("%s: it wakes in %s: %s", name, wake.After(now), diff)
		}
	}
}
