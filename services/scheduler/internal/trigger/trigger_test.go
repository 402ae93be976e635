package trigger

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

const (
	uid = "00000000-0000-0000-0000-000000000007"
	// jitter is the jitter for uid.
	jitter = 5 * time.Second
)

// runEnd is when the run in status finished.
var runEnd = time.Date(2026, time.January, 2, 12, 0, 0, 0, time.UTC)

func hourlySpec() *kusari.NamespaceScanSpec {
	return &kusari.NamespaceScanSpec{
		Target:     kusari.Target{Namespaces: []string{"a"}},
		Schedule:   kusari.Schedule{Interval: "1h"},
		ScanFormat: "cyclonedx-json",
		Output:     kusari.Output{Type: kusari.OutputPVC, PVC: &kusari.PVCOutput{ClaimName: "c"}},
	}
}

// outcome is the part of a RunRequest that the tests compare.
type outcome struct {
	Run   int64
	Cause string
	Next  time.Time
}

func TestDecideRequestsAtMostOneNewRun(t *testing.T) {
	hash := progress.SpecOf(&statemsg.Scan{Spec: scanspec.Encode(hourlySpec())}).ConfigHash()
	running := statemsg.Run{Number: 3, Cause: kusari.CauseCreated, ConfigHash: hash, RequestedAt: "first"}
	finished := running
	finished.FinishedAt = runEnd
	finished.SucceededAt = runEnd
	keepsWaiting := outcome{Run: 3, Cause: kusari.CauseCreated, Next: runEnd.Add(time.Hour + jitter)}

	tests := []struct {
		name        string
		run         statemsg.Run
		editSpec    func(*kusari.NamespaceScanSpec)
		requestedAt string
		// elapsed is the time since runEnd.
		elapsed time.Duration
		want    outcome
	}{
		{name: "a new scan runs at once", want: outcome{Run: 1, Cause: kusari.CauseCreated}},
		{name: "nothing starts within the interval", run: finished, elapsed: 30 * time.Minute, want: keepsWaiting},
		{name: "the jitter is waited for", run: finished, elapsed: time.Hour + jitter - time.Second, want: keepsWaiting},
		{
			name:    "the interval has passed",
			run:     finished,
			elapsed: time.Hour + jitter,
			want:    outcome{Run: 4, Cause: kusari.CauseSchedule},
		},
		{
			name:    "five missed intervals give one run",
			run:     finished,
			elapsed: 5*time.Hour + time.Minute,
			want:    outcome{Run: 4, Cause: kusari.CauseSchedule},
		},
		{
			name:     "an edited schedule replaces the old one at once",
			run:      finished,
			editSpec: func(spec *kusari.NamespaceScanSpec) { spec.Schedule = kusari.Schedule{Cron: "0 0 29 2 *"} },
			elapsed:  5 * time.Hour,
			want: outcome{
				Run:   3,
				Cause: kusari.CauseCreated,
				Next:  time.Date(2028, time.February, 29, 0, 0, 0, 0, time.UTC).Add(jitter),
			},
		},
		{
			name:        "a user's request starts a run",
			run:         finished,
			requestedAt: "second",
			want:        outcome{Run: 4, Cause: kusari.CauseRequested},
		},
		{name: "a user's request is served once", run: finished, requestedAt: "first", want: keepsWaiting},
		{
			name:        "a user's request waits for the current run",
			run:         running,
			requestedAt: "second",
			elapsed:     9 * time.Hour,
			want:        outcome{Run: 3, Cause: kusari.CauseCreated},
		},
		{
			name:     "a new output does not wait for the current run",
			run:      running,
			editSpec: func(spec *kusari.NamespaceScanSpec) { spec.Output.PVC.PathPrefix = "elsewhere" },
			want:     outcome{Run: 4, Cause: kusari.CauseConfigChanged},
		},
		{name: "a suspended scan gets no first run", editSpec: func(spec *kusari.NamespaceScanSpec) { spec.Suspend = true }},
		{
			name: "a suspended scan ignores its schedule, a request and a new format",
			run:  finished,
			editSpec: func(spec *kusari.NamespaceScanSpec) {
				spec.Suspend = true
				spec.ScanFormat = kusari.FormatSPDX3
			},
			requestedAt: "second",
			elapsed:     5 * time.Hour,
			want:        outcome{Run: 3, Cause: kusari.CauseCreated},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			spec := hourlySpec()
			if tt.editSpec != nil {
				tt.editSpec(spec)
			}
			scan := &statemsg.Scan{Spec: scanspec.Encode(spec), Run: tt.run, RequestedAt: tt.requestedAt}

			request := Decide(uid, scan, runEnd.Add(tt.elapsed))
			got := outcome{Run: request.Run.Number, Cause: request.Run.Cause, Next: request.Next}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAScanWithAProblemGetsNoRunRequest(t *testing.T) {
	scan := &statemsg.Scan{Spec: scanspec.Encode(hourlySpec()), Problem: &condition.Problem{}}
	if request := Decide(uid, scan, runEnd); request != nil {
		t.Errorf("got %+v, want nil", request)
	}
}
