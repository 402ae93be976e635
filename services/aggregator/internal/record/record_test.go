package record

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var policy = Policy{Expiry: 72 * time.Hour, Backoff: progress.Backoff{First: time.Minute, Max: time.Hour}}

// world applies each plan, as the API server would.
type world struct {
	*testing.T
	Input
}

func newWorld(t *testing.T) *world {
	return &world{t, Input{
		Scan: &kusari.NamespaceScan{}, Records: progress.ImageScans{}, Trusted: true, Now: time.Date(2026, time.January, 2, 0, 0, 0, 0, time.UTC),
		View: bus.Snapshot{Scan: &statemsg.Scan{}, Images: map[string]*statemsg.Image{}, Jobs: map[string]*statemsg.Job{}},
	}}
}

func (w *world) run(key string) {
	w.View.Images[key] = &statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{key}}, Workloads: []stocktake.Workload{{Name: "web"}}, WorkloadCount: 1}
}

func (w *world) finish(key, checksum string) {
	w.View.Jobs[key] = &statemsg.Job{
		Image: statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{key}}}, Run: 1, Attempt: 1, Phase: statemsg.JobSucceeded, FinishedAt: w.Now,
		SBOM: &statemsg.SBOM{Location: "one-file", Checksum: checksum},
	}
}

// settle applies one plan, checks that a second would change nothing, and returns the key's record.
func (w *world) settle(key string) *stocktake.ImageScan {
	w.Helper()
	changes, _ := Plan(policy, w.Input)
	for _, change := range changes {
		if change.After == nil {
			delete(w.Records, change.Before.Spec.Key)
		} else {
			w.Records[change.After.Spec.Key] = change.After
		}
	}
	if again, _ := Plan(policy, w.Input); len(again) > 0 {
		w.Fatalf("the plan does not settle: %+v", again[0])
	}
	clear(w.View.Jobs)
	return w.Records[key]
}

func TestARecordOutlivesItsImageFor72Hours(t *testing.T) {
	w := newWorld(t)
	w.run("a")
	if phase := w.settle("a").Status.Phase; phase != stocktake.PhasePending {
		t.Fatalf("it starts %s", phase)
	}
	w.finish("a", "sum")
	if phase := w.settle("a").Status.Phase; phase != stocktake.PhaseScanned {
		t.Fatalf("it is %s", phase)
	}
	clear(w.View.Images)
	if spec := w.settle("a").Spec; spec.OutOfScopeSince == nil || spec.WorkloadCount != 0 {
		t.Fatalf("after leaving: %+v", spec)
	}
	if _, expiry := Plan(policy, w.Input); !expiry.Equal(w.Now.Add(72 * time.Hour)) {
		t.Errorf("it expires at %s", expiry)
	}
	w.Now = w.Now.Add(71 * time.Hour)
	w.run("a")
	if record := w.settle("a"); record.Spec.OutOfScopeSince != nil || record.Status.SBOM == nil {
		t.Fatalf("after returning: %+v", record)
	}
	clear(w.View.Images)
	w.settle("a")
	if w.Now = w.Now.Add(72 * time.Hour); w.settle("a") != nil {
		t.Error("it did not expire")
	}
}

func TestAnUntrustedViewGivesOnlyResults(t *testing.T) {
	w := newWorld(t)
	w.run("a")
	w.run("b")
	w.settle("a")
	clear(w.View.Images)
	w.Trusted = false
	w.finish("a", "sum")
	if record := w.settle("a"); record.Status.SBOM == nil || record.Spec.OutOfScopeSince != nil || w.Records["b"] == nil {
		t.Errorf("got %+v", w.Records)
	}
}

func TestAnImageThatEndedIsOwedAScanAndOneThatVanishedIsNot(t *testing.T) {
	w := newWorld(t)
	w.run("ended")
	w.run("vanished")
	w.View.Images["ended"].GoneSince = w.Now
	w.settle("")
	clear(w.View.Images)
	if w.settle("ended") == nil || w.Records["vanished"] != nil {
		t.Errorf("got %+v", w.Records)
	}
}

func TestKeysThatShareAFileShareItsChecksum(t *testing.T) {
	w := newWorld(t)
	w.finish("tag", "first")
	w.settle("tag")
	w.Now = w.Now.Add(time.Minute)
	w.finish("digest", "second")
	if got := w.settle("tag").Status.SBOM.Checksum; got != "second" {
		t.Errorf("the earlier record still says %s", got)
	}
}

func TestARecordIsKeptWhileAnIdleWorkloadNamesItsImage(t *testing.T) {
	w := newWorld(t)
	w.run("monthly")
	w.finish("monthly", "sum")
	w.settle("monthly")
	clear(w.View.Images)
	w.View.Slices = map[string]*statemsg.WorkloadSlice{"0": {Idle: []stocktake.WorkloadImage{{Image: "docker.io/library/monthly:latest"}}}}
	changes, _ := Plan(policy, w.Input)
	w.Records["monthly"], w.Now = changes[0].After, w.Now.Add(30*24*time.Hour)
	if kept := w.settle("monthly"); kept == nil || kept.Spec.ExpiresAt != nil {
		t.Fatalf("after a month it is %+v", kept)
	}
	if w.View.Slices = nil; w.settle("monthly") != nil {
		t.Error("it outlives the workload")
	}
}

func TestALostSBOMIsDroppedByEveryRecordThatSharesIt(t *testing.T) {
	w := newWorld(t)
	for _, key := range []string{"a", "b"} {
		w.run(key)
		w.finish(key, "sum")
	}
	w.settle("a").Annotations = map[string]string{stocktake.SBOMLostAnnotation: "replaced since"}
	if a := w.settle("a"); a.Status.SBOM == nil || len(a.Annotations) > 0 {
		t.Fatalf("a late report left %+v", a)
	}
	w.Records["a"].Annotations = map[string]string{stocktake.SBOMLostAnnotation: "sum"}
	for _, key := range []string{"a", "b"} {
		if status := w.settle(key).Status; status.SBOM != nil || status.Reason != stocktake.ReasonSBOMLost || status.NextRetryAt == nil {
			t.Errorf("%s is %+v", key, status)
		}
	}
}
