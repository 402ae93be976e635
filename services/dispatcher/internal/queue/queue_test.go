package queue

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

var now = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

const currentRun = 2

// scanWith returns a runnable scan whose images are keyed by their refs.
func scanWith(uid types.UID, refs ...string) Input {
	in := Input{
		UID:            uid,
		Scan:           &statemsg.Scan{Generation: 1, Run: statemsg.Run{Number: currentRun}},
		Images:         map[string]*statemsg.Image{},
		ImagesComplete: true,
	}
	for _, ref := range refs {
		in.Images[ref] = &statemsg.Image{Key: ref, Source: imageref.Source{Refs: []string{ref}}}
	}
	return in.withSpec(func(*kusari.NamespaceScanSpec) {})
}

func (in Input) withSpec(edit func(*kusari.NamespaceScanSpec)) Input {
	spec := kusari.NamespaceScanSpec{
		Target:     kusari.Target{Namespaces: []string{"team"}},
		Schedule:   kusari.Schedule{Interval: "1h"},
		ScanFormat: kusari.FormatCycloneDX,
		Output:     kusari.Output{Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: "sboms"}},
	}
	edit(&spec)
	in.Scan.Spec = scanspec.Encode(&spec)
	in.Scan.Run.ConfigHash = progress.SpecOf(in.Scan).ConfigHash()
	return in
}

func (in Input) withMaxConcurrent(limit int64) Input {
	return in.withSpec(func(spec *kusari.NamespaceScanSpec) { spec.Job = &kusari.JobSettings{MaxConcurrent: &limit} })
}

func (in Input) withJobs(jobs ...Job) Input {
	in.Jobs = jobs
	return in
}

func (in Input) withStatus(key string, status stocktake.ImageScanStatus) Input {
	if in.ImageScans == nil {
		in.ImageScans = progress.ImageScans{}
	}
	in.ImageScans[key] = &stocktake.ImageScan{Status: status}
	return in
}

func (in Input) with(edit func(*Input)) Input {
	edit(&in)
	return in
}

func taskFor(ref string, run int64) *task.Task {
	return &task.Task{Key: ref, Run: run, Attempt: 1, Image: imageref.Source{Refs: []string{ref}}}
}

func activeJob(ref string) Job { return Job{Name: ref, Task: taskFor(ref, currentRun), Active: true} }

func failedJob(ref string) Job { return Job{Name: ref, Task: taskFor(ref, currentRun), Failed: true} }

func failedStatus(retryAt time.Time) stocktake.ImageScanStatus {
	return stocktake.ImageScanStatus{
		Run:         currentRun,
		Attempts:    1,
		Failures:    1,
		Reason:      stocktake.ReasonNotFound,
		NextRetryAt: &metav1.Time{Time: retryAt},
	}
}

func queueOf(maxJobs int, scans ...Input) *Queue {
	q := New(maxJobs)
	for _, scan := range scans {
		q.Update(scan, now)
	}
	return q
}

// drain answers every candidate of a round, and returns their keys in order. A candidate whose key is not
// in results gets a Job.
func drain(round *Round, results map[string]Result) []string {
	var keys []string
	for {
		candidate, ok := round.Next()
		if !ok {
			return keys
		}
		keys = append(keys, candidate.Image.Key)
		result, scripted := results[candidate.Image.Key]
		if !scripted {
			result = Result{Outcome: Created}
		}
		round.Record(candidate, result)
	}
}

func expectEqual[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestOnlyDueImagesAreOfferedAndNewOnesComeFirst(t *testing.T) {
	leftScope := &stocktake.ImageScan{
		Spec: stocktake.ImageScanSpec{Key: "d-left", Refs: []string{"d"}, OutOfScopeSince: &metav1.Time{Time: now}},
	}
	scannedInRun := func(run int64, ref string) stocktake.ImageScanStatus {
		return stocktake.ImageScanStatus{Run: run, Attempts: 1, SBOM: &stocktake.SBOM{Run: run, Refs: []string{ref}}}
	}

	tests := []struct {
		name       string
		scan       Input
		want       []string
		wantExpiry time.Time
	}{{
		name: "new images, including one that left the scope, go before rescans and retries",
		scan: scanWith("s", "a-retry", "b-rescan", "c-new").
			withStatus("a-retry", failedStatus(now)).
			withStatus("b-rescan", scannedInRun(currentRun-1, "b-rescan")).
			with(func(in *Input) { in.ImageScans["d-left"] = leftScope }),
		want: []string{"c-new", "d-left", "b-rescan", "a-retry"},
	}, {
		name: "the image that has been in scope longest goes first",
		scan: scanWith("s", "a", "b").with(func(in *Input) { in.Images["a"].Since = now }),
		want: []string{"b", "a"},
	}, {
		name:       "a failed image waits for its backoff",
		scan:       scanWith("s", "a").withStatus("a", failedStatus(now.Add(time.Minute))),
		wantExpiry: now.Add(time.Minute),
	}, {
		name: "a failed image is retried without the images that succeeded",
		scan: scanWith("s", "good", "bad").
			withStatus("good", scannedInRun(currentRun, "good")).
			withStatus("bad", failedStatus(now)),
		want: []string{"bad"},
	}, {
		name: "an image waits for its Job from a superseded run",
		scan: scanWith("s", "a", "b").withJobs(Job{Task: taskFor("a", currentRun-1), Active: true}),
		want: []string{"b"},
	}, {
		name: "an image waits until its finished Job is recorded",
		scan: scanWith("s", "a").withJobs(Job{Task: taskFor("a", currentRun)}),
	}, {
		name: "an image whose report was lost gets another Job",
		scan: scanWith("s", "a").
			withJobs(Job{Task: taskFor("a", currentRun)}).
			withStatus("a", stocktake.ImageScanStatus{Run: currentRun, Attempts: 1}),
		want: []string{"a"},
	}, {
		name: "a digest waits for the scan of its tag",
		scan: scanWith("s", "app:1", "digest").with(func(in *Input) {
			in.Images["digest"].Source = imageref.Source{Refs: []string{"app:1"}, Digest: "sha256:a"}
		}),
		want: []string{"app:1"},
	}, {
		name: "a tenant's image is skipped if its pull secret is outside the granted namespaces",
		scan: scanWith("s", "granted", "revoked").with(func(in *Input) {
			in.Scan.Grants = &statemsg.Grants{Namespaces: []string{"team"}}
			in.Images["granted"].Pull.Secrets = []string{"team/pull"}
			in.Images["revoked"].Pull.Secrets = []string{"other/pull"}
		}),
		want: []string{"granted"},
	}, {
		name: "nothing starts until status records the run for the current spec",
		scan: scanWith("s", "a").with(func(in *Input) { in.Scan.Run.ConfigHash = "superseded" }),
	}, {
		name: "nothing starts while the image set is incomplete",
		scan: scanWith("s", "a").with(func(in *Input) { in.ImagesComplete = false }),
	}, {
		name: "nothing starts for a suspended scan",
		scan: scanWith("s", "a").withSpec(func(spec *kusari.NamespaceScanSpec) { spec.Suspend = true }),
	}, {
		name: "nothing starts for an invalid scan",
		scan: scanWith("s", "a").with(func(in *Input) {
			in.Scan.Problem = &condition.Problem{Reason: kusari.ReasonInvalidSpec}
		}),
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			q := queueOf(10, tt.scan)
			expectEqual(t, "candidates", tt.want, drain(q.NewRound(now), nil))
			expectEqual(t, "next expiry", tt.wantExpiry, q.NextExpiry())
		})
	}
}

func TestADeletedScanIsForgottenOnceItAffectsNoOtherScan(t *testing.T) {
	tests := []struct {
		name string
		scan Input
		want bool
	}{
		{name: "it still exists", scan: scanWith("s")},
		{name: "it has an active Job", scan: Input{UID: "s"}.withJobs(activeJob("a"))},
		{name: "it pauses a registry", scan: Input{UID: "s"}.withStatus("a", rateLimitedStatus(now.Add(time.Hour)))},
		{name: "nothing is left", scan: Input{UID: "s"}, want: true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			q := queueOf(1, tt.scan)
			expectEqual(t, "forgotten", tt.want, q.ForgetIfDeleted("s"))
			expectEqual(t, "queue is empty", tt.want, len(q.Scans()) == 0)
		})
	}
}
