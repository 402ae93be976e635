package status

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/internal/bus"
	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

func TestAReadyScanBecomesStaleWithoutConfirmation(t *testing.T) {
	tests := []struct {
		name   string
		change func(*bus.Snapshot)
	}{
		{name: "the watcher sends no heartbeat", change: func(*bus.Snapshot) {}},
		{name: "NATS is unreachable", change: func(snapshot *bus.Snapshot) { snapshot.Synced = false }},
		{
			name: "the snapshot stays incomplete",
			change: func(snapshot *bus.Snapshot) {
				snapshot.ConfirmedAt = now.Add(staleAfter)
				snapshot.Scan.Slices = map[string]string{"0": "missing"}
			},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			in := allScanned(2)
			in.Scan.Status, _ = Next(in)
			tt.change(&in.Snapshot)

			in.Now = now.Add(staleAfter)
			if status, _ := Next(in); status.Ready().Status != metav1.ConditionTrue {
				t.Errorf("a short outage changed Ready to %+v", status.Ready())
			}

			in.Now = now.Add(staleAfter + time.Second)
			status, confirmed := Next(in)
			ready := status.Ready()
			if confirmed || ready.Reason != kusari.ReasonStale || ready.Status != metav1.ConditionFalse {
				t.Errorf("confirmed is %t and Ready is %+v, want an unconfirmed Stale", confirmed, ready)
			}
		})
	}
}

func TestAScanStaysStaleUntilANewLeaderGetsAHeartbeat(t *testing.T) {
	in := allScanned(1)
	in.Scan.Status.Conditions = []kusari.Condition{{Type: kusari.ConditionReady, Reason: kusari.ReasonStale}}
	in.Snapshot.ConfirmedAt = time.Time{}

	if status, confirmed := Next(in); confirmed || status.Ready().Reason != kusari.ReasonStale {
		t.Errorf("confirmed is %t and Ready is %+v, want an unconfirmed Stale", confirmed, status.Ready())
	}
}

func TestARunCompletesOnce(t *testing.T) {
	in := allScanned(2)
	in.Scan.Status, _ = Next(in)
	in.Scan.Status.LastReconciledAt = &metav1.Time{Time: now}

	in.Now = now.Add(time.Minute)
	later, _ := Next(in)
	if later.Ready().Status != metav1.ConditionTrue || !later.LastScanCompletedAt.Time.Equal(now) {
		t.Errorf("Ready is %+v since %s, want True since %s", later.Ready(), later.LastScanCompletedAt, now)
	}
	if want := now.Add(time.Hour + jitter); !later.NextScheduledScanAt.Time.Equal(want) {
		t.Errorf("the next run is at %s, want %s", later.NextScheduledScanAt, want)
	}
	if at, due := WriteDue(&in.Scan.Status, &later, in.Now); due || !at.Equal(now.Add(5*time.Minute)) {
		t.Errorf("an unchanged status is due at %s, want five minutes after %s", at, now)
	}
}

func TestAScanNeverBecomesReadyFromAStaleOrIncompleteSnapshot(t *testing.T) {
	tests := []struct {
		name   string
		change func(*bus.Snapshot)
	}{
		{name: "an image is missing", change: func(s *bus.Snapshot) { delete(s.Images, "app:0001") }},
		{name: "the scan is missing", change: func(s *bus.Snapshot) { s.Scan = nil }},
		{name: "NATS is unreachable", change: func(s *bus.Snapshot) { s.Synced = false }},
		{name: "the generation is older", change: func(s *bus.Snapshot) { s.Scan.Generation-- }},
		{name: "the stream was rolled back", change: func(s *bus.Snapshot) { s.Scan.Revision-- }},
		{name: "the run is older", change: func(s *bus.Snapshot) { s.Scan.Run.Number-- }},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			in := allScanned(2)
			tt.change(&in.Snapshot)

			if status, confirmed := Next(in); confirmed || status.Ready().Status == metav1.ConditionTrue {
				t.Errorf("confirmed is %t and Ready is %+v", confirmed, status.Ready())
			}
		})
	}
}

func TestOnlyTheNextRunOfThisGenerationStarts(t *testing.T) {
	tests := []struct {
		name                     string
		generation, run, wantRun int64
	}{
		{name: "the next run", generation: generation, run: 3, wantRun: 3},
		{name: "an older generation", generation: generation - 1, run: 3, wantRun: 2},
		{name: "the current run", generation: generation, run: 2, wantRun: 2},
		{name: "a run after the next", generation: generation, run: 4, wantRun: 2},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			in := allScanned(1)
			in.Snapshot.RunRequest = &statemsg.RunRequest{Generation: tt.generation, Run: statemsg.Run{Number: tt.run}}

			if status, _ := Next(in); status.Run.Number != tt.wantRun {
				t.Errorf("the run is %d, want %d", status.Run.Number, tt.wantRun)
			}
		})
	}
}

func TestStatusSaysWhyAScanIsNotProgressing(t *testing.T) {
	suspend := func(in *Input) {
		spec := hourlySpec()
		spec.Suspend = true
		spec.ScanFormat = kusari.FormatSPDX3 // This would start a run if the scan were not suspended.
		in.Snapshot.Scan.Spec = scanspec.Encode(spec)
	}
	block := func(generation int64, reason string) func(*Input) {
		return func(in *Input) {
			problem := condition.Problem{Reason: reason, Message: "No Job can start."}
			in.Snapshot.DispatchStatus = &statemsg.DispatchStatus{Generation: generation, Problem: problem}
		}
	}

	type summary struct {
		Reason, Message string
		Warnings        []kusari.Warning
		Scheduled       bool
	}
	tests := []struct {
		name string
		// change edits a scan whose run has finished, and one of whose two images is still pending.
		change func(*Input)
		want   summary
	}{
		{
			name: "it is suspended before its first run",
			change: func(in *Input) {
				suspend(in)
				in.Scan.Status.Run = nil
				in.Snapshot.Scan.Run = statemsg.Run{}
			},
			want: summary{Reason: kusari.ReasonNotYetReconciled, Message: suspendedMessage},
		},
		{
			name:   "it is suspended after a run",
			change: suspend,
			want:   summary{Reason: kusari.ReasonScanning, Message: suspendedMessage + " 1 of 2 images scanned."},
		},
		{
			name: "it is denied",
			change: func(in *Input) {
				in.Snapshot.Scan.Problem = &condition.Problem{Reason: kusari.ReasonRBACInsufficient, Message: "No grant."}
			},
			want: summary{Reason: kusari.ReasonRBACInsufficient, Message: "No grant."},
		},
		{
			name:   "its output is missing",
			change: block(generation, kusari.ReasonBuildFailed),
			want:   summary{Reason: kusari.ReasonBuildFailed, Message: "No Job can start.", Scheduled: true},
		},
		{
			name:   "its registry is paused",
			change: block(generation, kusari.ReasonScanning),
			want: summary{
				Reason:    kusari.ReasonScanning,
				Message:   "1 of 2 images scanned. No Job can start.",
				Warnings:  []kusari.Warning{{Reason: kusari.WarningJobsBlocked, Message: "No Job can start."}},
				Scheduled: true,
			},
		},
		{
			name:   "only an older generation was blocked",
			change: block(generation-1, kusari.ReasonBuildFailed),
			want:   summary{Reason: kusari.ReasonScanning, Message: "1 of 2 images scanned.", Scheduled: true},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			in := allScanned(2)
			in.Scan.Status.Run.FinishedAt = &metav1.Time{Time: now}
			delete(in.ImageScans, "app:0001")
			tt.change(&in)

			status, _ := Next(in)
			got := summary{
				Reason:    status.Ready().Reason,
				Message:   status.Ready().Message,
				Warnings:  status.Warnings,
				Scheduled: status.NextScheduledScanAt != nil,
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}
