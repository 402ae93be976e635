package imagescan

import (
	"slices"
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// scannedFixture returns a fixture in which the image "a" has an SBOM.
func scannedFixture(t *testing.T) *fixture {
	f := newFixture(t)
	f.addImage("a")
	f.finishJob("a", "sum")
	f.reconcile()
	return f
}

// finishCheck publishes a successful check of the SBOM of the image "a".
func (f *fixture) finishCheck(key string) *statemsg.Check {
	job := f.finishJob(key, "")
	job.Attempt = f.ImageScans.Status(key).Attempts + 1
	job.SBOM = nil
	job.Check = &statemsg.Check{SBOM: *f.ImageScans["a"].Status.SBOM}
	return job.Check
}

func TestACheckIsReportedAsAScanOnlyIfTheSBOMIsNewToTheImage(t *testing.T) {
	for key, want := range map[string]bool{"a": false, "tag": true} {
		f := scannedFixture(t)
		f.addImage(key)
		f.finishCheck(key)

		changes, _ := Plan(policy, f.Input)
		if len(changes) != 1 || changes[0].Scanned() != want || changes[0].After.Status.SBOM.CheckedRun != 1 {
			t.Errorf("the check of %s makes the changes %+v", key, changes)
		}
	}
}

func TestAnSBOMThatATagsCheckFindsLostIsRemovedFromItsOwner(t *testing.T) {
	f := scannedFixture(t)
	f.addImage("tag")
	f.finishCheck("tag").Lost = true
	f.reconcile()
	if status := f.ImageScans["a"].Status; status.SBOM != nil || status.Reason != stocktake.ReasonSBOMLost {
		t.Errorf("the status is %+v", status)
	}
}

func TestTheCatalogCanAskForACopyOfOnlyTheCurrentSBOM(t *testing.T) {
	for checksum, want := range map[string]bool{"sum": true, "an older checksum": false} {
		f := scannedFixture(t)
		f.ImageScans["a"].Annotations = map[string]string{stocktake.SBOMWantedAnnotation: checksum}
		f.reconcile()
		a := f.ImageScans["a"]
		if a.Status.CopyRequested != want || len(a.Annotations) > 0 || a.Status.Phase != stocktake.PhaseScanned {
			t.Errorf("after a request for %s it is %+v", checksum, a)
		}
	}
}

func TestACopyThatWaitsForTheCatalogDoesNotRepeatAnEarlierFailure(t *testing.T) {
	f := scannedFixture(t)
	f.ImageScans["a"].Status.Reason = stocktake.ReasonNotFound
	f.finishCheck("a").Copy = true
	job := f.Snapshot.Jobs["a"]
	job.Phase = statemsg.JobFailed
	job.Problem = &condition.Problem{Reason: string(stocktake.ReasonCatalogUnavailable)}

	changes, _ := Plan(policy, f.Input)
	if len(changes) != 1 || changes[0].Failed() {
		t.Errorf("the changes are %+v", changes)
	}
}

func TestAnUnreadableSBOMIsDroppedOnlyForACopyInScopeAfterADay(t *testing.T) {
	const day = 24 * time.Hour
	tests := map[string]struct {
		age                        time.Duration
		isCopy, leaves, wantToKeep bool
	}{
		"an old SBOM":  {age: day, isCopy: true},
		"a new SBOM":   {age: day - time.Minute, isCopy: true, wantToKeep: true},
		"out of scope": {age: day, isCopy: true, leaves: true, wantToKeep: true},
		"a check":      {age: day, wantToKeep: true},
	}
	for name, tt := range tests {
		f := scannedFixture(t)
		check := f.finishCheck("a")
		check.Copy, check.Unreadable = tt.isCopy, true
		f.Snapshot.Jobs["a"].FinishedAt = check.SBOM.CompletedAt.Add(tt.age)
		if tt.leaves {
			delete(f.Snapshot.Images, "a")
		}
		f.reconcile()
		if status := f.ImageScans["a"].Status; (status.SBOM != nil) != tt.wantToKeep || status.Message == "" {
			t.Errorf("%s: the status is %+v", name, status)
		}
	}
}

func TestAnSBOMThatACheckTakesOverKeepsTheRefsThatItWasStoredFor(t *testing.T) {
	f := scannedFixture(t)
	f.ImageScans["a"].Status.SBOM.Refs = []string{"original"}
	f.addImage("tag")
	f.finishCheck("tag").SBOM.Refs = nil
	f.reconcile()
	if refs := f.ImageScans["tag"].Status.SBOM.Refs; !slices.Contains(refs, "original") {
		t.Errorf("the refs are %q", refs)
	}
}
