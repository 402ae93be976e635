package bench

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

const (
	latencySamples   = 200
	newImageInterval = 200 * time.Millisecond
	// latencyJobDuration is how long a simulated Job runs while latency is measured.
	latencyJobDuration = 300 * time.Millisecond
)

// timestamps records when something happened to each image ref. It is safe for concurrent use.
type timestamps struct {
	byRef sync.Map
}

// record replaces any earlier time for the ref.
func (t *timestamps) record(ref string) {
	t.byRef.Store(ref, time.Now())
}

// recordFirst keeps any earlier time for the ref.
func (t *timestamps) recordFirst(ref string) {
	t.byRef.LoadOrStore(ref, time.Now())
}

// await waits until a time is recorded for the ref, and returns it.
func (t *timestamps) await(b *testing.B, ref string) (at time.Time) {
	testenv.Eventually(b, func() error {
		value, ok := t.byRef.Load(ref)
		if !ok {
			return fmt.Errorf("%s has not been observed yet", ref)
		}
		at = value.(time.Time)
		return nil
	})
	return at
}

// measureLatency starts pods with new images, five a second. It measures what a user's watch would show: the time
// from each pod to its Job, and from the end of that Job to the NamespaceScan's status.
func (s *scaleTest) measureLatency() {
	var podCreated, jobCreated, jobFinished, listedInStatus timestamps
	stopJobWatch := s.recordJobCreation(&jobCreated)
	defer stopJobWatch()
	restoreJobs := s.recordJobCompletion(&jobFinished)
	defer restoreJobs()
	stopStatusWatch := s.recordStatusListing(&listedInStatus)
	defer stopStatusWatch()

	var refs []string
	for i := range latencySamples {
		time.Sleep(newImageInterval)
		scanIndex := i % len(s.scans)
		app := newAppName(i)
		ref := imageRef(scanIndex, app)
		refs = append(refs, ref)

		podCreated.record(ref)
		testenv.Check(s.b, s.addPod(scanIndex, app))
	}

	s.reportWithTarget(s.p99Seconds(refs, &podCreated, &jobCreated), "p99-s/pod-to-job", maxPodToJobSeconds)
	s.reportWithTarget(s.p99Seconds(refs, &jobFinished, &listedInStatus), "p99-s/job-to-status", maxJobToStatusSeconds)
}

// newAppName names the i-th application that measureLatency starts.
func newAppName(i int) string {
	return fmt.Sprint("new", i)
}

func (s *scaleTest) p99Seconds(refs []string, from, to *timestamps) float64 {
	var latencies []time.Duration
	for _, ref := range refs {
		end := to.await(s.b, ref)
		start := from.await(s.b, ref)
		latencies = append(latencies, end.Sub(start))
	}
	return testenv.Percentile(latencies, 99).Seconds()
}

func (s *scaleTest) recordJobCreation(times *timestamps) (stop func()) {
	onAdd := func(object any, inInitialList bool) {
		job := object.(*batchv1.Job)
		jobTask, err := task.Decode(job.Spec.Template.Annotations[task.Annotation])
		if err == nil && !inInitialList {
			times.recordFirst(jobTask.Image.Refs[0])
		}
	}
	handler := cache.ResourceEventHandlerDetailedFuncs{AddFunc: onAdd}
	registration := testenv.Must(s.Jobs.Informer.AddEventHandler(handler))(s.b)
	return func() { testenv.Check(s.b, s.Jobs.Informer.RemoveEventHandler(registration)) }
}

// recordJobCompletion also makes each Job take latencyJobDuration, until restore is called.
func (s *scaleTest) recordJobCompletion(times *timestamps) (restore func()) {
	s.Node.Script("", func(_ context.Context, _ *batchv1.Job, jobTask *task.Task) standin.Outcome {
		time.Sleep(latencyJobDuration)
		times.record(jobTask.Image.Refs[0])
		return standin.Outcome{}
	})
	return func() { s.Node.Script("", nil) }
}

func (s *scaleTest) recordStatusListing(times *timestamps) (stop func()) {
	events := testenv.Must(s.Watch(s.b.Context(), &kusari.NamespaceScanList{}))(s.b)
	go func() {
		for event := range events.ResultChan() {
			scan, ok := event.Object.(*kusari.NamespaceScan)
			if !ok {
				continue
			}
			for _, image := range scan.Status.ScannedImages {
				times.recordFirst(image.ImageRef)
			}
		}
	}()
	return events.Stop
}
