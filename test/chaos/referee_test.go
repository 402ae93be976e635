package chaos

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/testenv"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/test/rig"
	"github.com/stocktake-k8s/stocktake/test/standin"
)

// referee plays the Jobs and the store, and holds every Job to "once" and every write to "true".
type referee struct {
	t *testing.T

	mu sync.Mutex
	// running holds the refs that have a pod, and known where each was first recorded.
	running map[string]bool
	known   map[string]sighting
	// scanned holds the images that have had a Job in a run, and excuses, for each extra Job that a ref may have, the last run that it is for.
	scanned map[inRun]bool
	excuses map[string][]int64
	store   map[inRun]string
	// statuses holds the last of each scan.
	statuses map[string]string
	jobs     int
	writes   int
}

type sighting struct {
	namespace string
	version   uint64
}

// inRun is a ref or a location in one run. Run zero stands for any.
type inRun struct {
	name string
	run  int64
}

func newReferee(t *testing.T, cluster *rig.Rig) *referee {
	r := &referee{
		t: t, running: map[string]bool{}, known: map[string]sighting{}, scanned: map[inRun]bool{}, excuses: map[string][]int64{}, store: map[inRun]string{},
		statuses: map[string]string{},
	}
	cluster.Node.Script("", r.play)
	var watching sync.WaitGroup
	t.Cleanup(watching.Wait)
	for _, list := range []client.ObjectList{&kusari.NamespaceScanList{}, &stocktake.ImageScanList{}} {
		events := testenv.Must(cluster.Watch(t.Context(), list, &client.ListOptions{Raw: &metav1.ListOptions{TimeoutSeconds: new(int64(1e6))}}))(t)
		watching.Go(func() {
			for event := range events.ResultChan() {
				r.see(event)
			}
			if t.Context().Err() == nil {
				t.Error("the referee's watch ended")
			}
		})
	}
	return r
}

func (r *referee) String() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return fmt.Sprintf("%d Jobs and %d writes were checked", r.jobs, r.writes)
}

func (r *referee) runs(ref string, running bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[ref] = running
}

// excuse allows one more Job up to a run, for a result that is about to be destroyed.
func (r *referee) excuse(ref string, through int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.excuses[ref] = append(r.excuses[ref], through)
}

func (r *referee) play(ctx context.Context, job *batchv1.Job, t *task.Task) (outcome standin.Outcome) {
	ref := t.Image.Refs[0]
	if strings.Contains(ref, "absent") {
		outcome.Failure = report.Permanent(stocktake.ReasonNotFound, "404")
	} else if strings.Contains(ref, "flaky") && t.Attempt == 1 {
		outcome.Failure = report.Transient(stocktake.ReasonRegistryUnavailable, "503")
	}
	r.mu.Lock()
	r.jobs++
	if this := (inRun{ref, t.Run}); !r.scanned[this] {
		r.scanned[this] = outcome.Failure == nil
	} else if i := slices.IndexFunc(r.excuses[ref], func(through int64) bool { return through >= t.Run }); i >= 0 {
		r.excuses[ref] = slices.Delete(r.excuses[ref], i, i+1)
	} else {
		r.t.Errorf("once: %s is another Job for %s in run %d", job.Name, ref, t.Run)
	}
	r.mu.Unlock()
	select {
	case <-time.After(700 * time.Millisecond):
	case <-ctx.Done():
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if digest := standin.Digest(ref); outcome.Failure == nil && ctx.Err() == nil {
		location := t.Output.Location(t.DigestPath(digest))
		r.store[inRun{location, 0}], r.store[inRun{location, t.Run}] = digest+t.Image.Platform, digest+t.Image.Platform
	}
	return outcome
}

func (r *referee) see(event watch.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes++
	switch object := event.Object.(type) {
	case *stocktake.ImageScan:
		ref := object.Spec.Refs[0]
		if _, seen := r.known[ref]; !seen && object.Spec.OutOfScopeSince == nil {
			r.known[ref] = sighting{object.Namespace, versionOf(object)}
		} else if seen && object.Spec.OutOfScopeSince != nil && r.running[ref] && object.Spec.Digest != "" {
			r.t.Errorf("covered: %s left the scope while it runs", ref)
		}
		if sbom := object.Status.SBOM; sbom != nil && r.store[inRun{sbom.Location, sbom.Run}] != standin.Digest(ref)+sbom.Platform {
			r.t.Errorf("true: the store does not hold %+v", sbom)
		}
	case *kusari.NamespaceScan:
		r.seeStatus(object)
	}
}

// seeStatus looks only at a status that has changed, since an annotation's edit repeats the last one.
func (r *referee) seeStatus(scan *kusari.NamespaceScan) {
	status, ready := scan.Status, scan.Status.Ready().Status == metav1.ConditionTrue
	if text := string(testenv.Must(json.Marshal(status))(r.t)); r.statuses[scan.Name] != text {
		r.statuses[scan.Name] = text
	} else {
		return
	}
	for _, image := range status.ScannedImages {
		wanted := inRun{name: image.SBOMLocation}
		if ready {
			wanted.run = status.Run.Number
		}
		if r.store[wanted] != image.ResolvedSha+image.Platform || image.ResolvedSha != standin.Digest(image.ImageRef) {
			r.t.Errorf("true: the store does not hold %+v from run %d", image, wanted.run)
		}
	}
	for ref, first := range r.known {
		listed := slices.ContainsFunc(status.ScannedImages, func(image kusari.ScannedImage) bool { return image.ImageRef == ref })
		if ready && !listed && r.running[ref] && first.namespace == scan.Namespace && first.version < versionOf(scan) {
			r.t.Errorf("true: %s is Ready without %s", scan.Name, ref)
		}
	}
}

// versionOf orders writes to different kinds, which holds while one etcd stores them all.
func versionOf(object client.Object) uint64 {
	version, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return version
}
