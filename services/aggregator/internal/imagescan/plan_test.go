package imagescan

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/backoff"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var policy = Policy{Expiry: 72 * time.Hour, Backoff: backoff.Exponential{First: time.Minute, Max: time.Hour}}

// fixture stands in for the other services and the API server. In these tests, an image's key is also its ref.
type fixture struct {
	t *testing.T
	Input
}

func newFixture(t *testing.T) *fixture {
	return &fixture{t: t, Input: Input{
		Scan:       &kusari.NamespaceScan{},
		ImageScans: progress.ImageScans{},
		Snapshot: bus.Snapshot{
			Scan:   &statemsg.Scan{},
			Images: map[string]*statemsg.Image{},
			Jobs:   map[string]*statemsg.Job{},
		},
		Authoritative: true,
		Run:           progress.Run{Run: statemsg.Run{Number: 1}},
		Now:           time.Date(2026, time.January, 2, 0, 0, 0, 0, time.UTC),
	}}
}

func (f *fixture) addImage(key string) *statemsg.Image {
	f.Snapshot.Images[key] = &statemsg.Image{
		Key:           key,
		Source:        imageref.Source{Refs: []string{key}},
		Workloads:     []stocktake.Workload{{Name: "web"}},
		WorkloadCount: 1,
	}
	return f.Snapshot.Images[key]
}

// finishJob publishes a successful Job. Every Job stores its SBOM at the same location.
func (f *fixture) finishJob(key, checksum string) *statemsg.Job {
	f.Snapshot.Jobs[key] = &statemsg.Job{
		Image:      statemsg.Image{Key: key, Source: imageref.Source{Refs: []string{key}}},
		Run:        1,
		Attempt:    1,
		Phase:      statemsg.JobSucceeded,
		FinishedAt: f.Now,
		SBOM:       &statemsg.SBOM{Location: "shared-location", Checksum: checksum},
	}
	return f.Snapshot.Jobs[key]
}

func (f *fixture) applyPlan() {
	changes, _ := Plan(policy, f.Input)
	for _, change := range changes {
		if change.After == nil {
			delete(f.ImageScans, change.Before.Spec.Key)
		} else {
			f.ImageScans[change.After.Spec.Key] = change.After
		}
	}
}

// reconcile applies one plan, and checks that a second plan is empty. It then removes the Job messages, as the
// dispatcher does once their results are stored.
func (f *fixture) reconcile() {
	f.t.Helper()
	f.applyPlan()
	if again, _ := Plan(policy, f.Input); len(again) > 0 {
		f.t.Fatalf("a second plan has a change: %+v", again[0])
	}
	clear(f.Snapshot.Jobs)
}

func TestAnImageScanExpires72HoursAfterItsImageLeaves(t *testing.T) {
	f := newFixture(t)
	f.addImage("a")
	f.reconcile()
	if phase := f.ImageScans["a"].Status.Phase; phase != stocktake.PhasePending {
		t.Fatalf("the first phase is %s, want Pending", phase)
	}

	f.finishJob("a", "sum")
	f.reconcile()
	if phase := f.ImageScans["a"].Status.Phase; phase != stocktake.PhaseScanned {
		t.Fatalf("after its Job the phase is %s, want Scanned", phase)
	}

	clear(f.Snapshot.Images)
	f.reconcile()
	if spec := f.ImageScans["a"].Spec; spec.OutOfScopeSince == nil || spec.WorkloadCount != 0 {
		t.Fatalf("after leaving the spec is %+v", spec)
	}
	if _, expiry := Plan(policy, f.Input); !expiry.Equal(f.Now.Add(72 * time.Hour)) {
		t.Errorf("it expires at %s, want 72 hours after %s", expiry, f.Now)
	}

	f.Now = f.Now.Add(71 * time.Hour)
	f.addImage("a")
	f.reconcile()
	if imageScan := f.ImageScans["a"]; !inScope(imageScan) || imageScan.Status.SBOM == nil {
		t.Fatalf("after returning it is %+v", imageScan)
	}

	clear(f.Snapshot.Images)
	f.reconcile()
	f.Now = f.Now.Add(72 * time.Hour)
	f.reconcile()
	if f.ImageScans["a"] != nil {
		t.Error("it did not expire")
	}
}

func TestOnlyJobResultsAreTakenFromASnapshotThatIsNotAuthoritative(t *testing.T) {
	f := newFixture(t)
	f.addImage("a")
	f.addImage("b")
	f.reconcile()

	clear(f.Snapshot.Images)
	f.Authoritative = false
	f.finishJob("a", "sum")
	f.reconcile()
	if f.ImageScans.Status("a").SBOM == nil {
		t.Error("the Job's result was not stored")
	}
	if !inScope(f.ImageScans["a"]) || !inScope(f.ImageScans["b"]) {
		t.Errorf("an image left the scope: %+v", f.ImageScans)
	}
}

func TestAnUnscannedImageIsKeptOnlyIfItsPodEnded(t *testing.T) {
	f := newFixture(t)
	ended := f.addImage("ended")
	ended.GoneSince = f.Now
	ended.Pull.Secrets = []string{"prod/pull"}
	f.addImage("excluded")
	f.reconcile()

	clear(f.Snapshot.Images)
	f.reconcile()
	if f.ImageScans["ended"] == nil || f.ImageScans["excluded"] != nil {
		t.Fatalf("got %+v, want only the image whose pod ended", f.ImageScans)
	}
	if diff := cmp.Diff(ended.Pull, f.ImageScans["ended"].Spec.Pull); diff != "" {
		t.Errorf("its first scan needs its pull secrets (-want +got):\n%s", diff)
	}
}

func TestAnUnscannedImageThatWasForgottenIsStillScanned(t *testing.T) {
	for name, tc := range map[string]struct {
		digest                          string
		editedBefore, editedAfter, kept bool
	}{
		"the watcher and NATS restarted": {digest: "sha256:a", kept: true},
		"after an edit that kept it":     {digest: "sha256:a", editedBefore: true, kept: true},
		"an edit excluded it":            {digest: "sha256:a", editedAfter: true},
		"its tag got a digest":           {},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.Scan.Generation, f.addImage("app").Digest = 1, tc.digest
			f.reconcile()
			if tc.editedBefore {
				f.Scan.Generation++
				f.reconcile()
			}

			clear(f.Snapshot.Images)
			if tc.editedAfter {
				f.Scan.Generation++
			}
			f.reconcile()
			if got := f.ImageScans["app"]; (got != nil) != tc.kept || (tc.kept && got.Spec.OutOfScopeSince == nil) {
				t.Errorf("got %+v, want it kept and out of scope: %t", got, tc.kept)
			}
		})
	}
}

func TestADigestGetsTheSBOMOfItsTagsJob(t *testing.T) {
	tests := []struct {
		name, resolvedDigest string
		want                 stocktake.Phase
	}{
		{name: "the tag resolved to the pod's digest", resolvedDigest: "sha256:a", want: stocktake.PhaseScanned},
		{name: "the tag has moved", resolvedDigest: "sha256:b", want: stocktake.PhasePending},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			// The pod reports its digest while the Job for its tag is running.
			f := newFixture(t)
			image := f.addImage("digest")
			image.Refs = []string{"tag"}
			image.Digest = "sha256:a"
			f.finishJob("tag", "sum").SBOM.ResolvedDigest = tt.resolvedDigest

			f.reconcile()
			if got := f.ImageScans["digest"].Status.Phase; got != tt.want {
				t.Errorf("the phase is %s, want %s", got, tt.want)
			}
		})
	}
}

func TestAnImageScanIsKeptWhileAnIdleWorkloadNamesItsImage(t *testing.T) {
	f := newFixture(t)
	f.addImage("monthly")
	f.finishJob("monthly", "sum")
	f.reconcile()

	clear(f.Snapshot.Images)
	idle := []stocktake.WorkloadImage{{Image: "docker.io/library/monthly:latest"}}
	f.Snapshot.Slices = map[string]*statemsg.WorkloadSlice{"0": {Idle: idle}}
	// This plan marks the image as out of scope. Only the next plan sees that the idle workload needs it.
	f.applyPlan()
	f.Now = f.Now.Add(30 * 24 * time.Hour)
	f.reconcile()
	if kept := f.ImageScans["monthly"]; kept == nil || kept.Spec.ExpiresAt != nil {
		t.Fatalf("after a month it is %+v", kept)
	}

	f.Snapshot.Slices = nil
	f.reconcile()
	if f.ImageScans["monthly"] != nil {
		t.Error("it was kept after the workload was deleted")
	}
}

func TestALostSBOMIsRemovedFromEveryImageScanThatSharesIt(t *testing.T) {
	f := newFixture(t)
	keys := []string{"a", "b"}
	for _, key := range keys {
		f.addImage(key)
		f.finishJob(key, "sum")
	}
	f.reconcile()

	f.ImageScans["a"].Annotations = map[string]string{stocktake.SBOMLostAnnotation: "an older checksum"}
	f.reconcile()
	if a := f.ImageScans["a"]; a.Status.SBOM == nil || len(a.Annotations) > 0 {
		t.Fatalf("after a report about a replaced SBOM it is %+v", a)
	}

	f.ImageScans["a"].Annotations = map[string]string{stocktake.SBOMLostAnnotation: "sum"}
	f.reconcile()
	for _, key := range keys {
		status := f.ImageScans[key].Status
		if status.SBOM != nil || status.Reason != stocktake.ReasonSBOMLost || status.NextRetryAt == nil {
			t.Errorf("the status of %s is %+v", key, status)
		}
	}
}
