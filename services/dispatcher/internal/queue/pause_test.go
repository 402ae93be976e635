package queue

import (
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func rateLimitedStatus(until time.Time) stocktake.ImageScanStatus {
	return stocktake.ImageScanStatus{
		Run:            currentRun,
		Deferrals:      1,
		Reason:         stocktake.ReasonRateLimited,
		PausedRegistry: "slow.test",
		NextRetryAt:    &metav1.Time{Time: until},
	}
}

func TestAFailedJobPausesItsRegistryForEveryScan(t *testing.T) {
	const ref = "slow.test/a"
	inAnHour := now.Add(time.Hour)
	failedWith := func(message *statemsg.Job) Input {
		return Input{UID: "other", Jobs: []Job{failedJob(ref)}, JobMessages: map[string]*statemsg.Job{ref: message}}
	}
	rateLimited := &statemsg.DispatchStatus{Generation: 1, Problem: condition.Problem{
		Reason:  kusari.ReasonScanning,
		Message: "slow.test has asked for a pause until 2026-01-02T13:00:00Z.",
	}}

	tests := []struct {
		name      string
		otherScan Input

		wantPausedUntil time.Time
		wantBlocked     *statemsg.DispatchStatus
	}{{
		name:            "briefly, while the Job has no message",
		otherScan:       failedWith(nil),
		wantPausedUntil: now.Add(time.Second),
	}, {
		name:            "briefly, while the Job's message has no cause",
		otherScan:       failedWith(&statemsg.Job{Phase: statemsg.JobStarted}),
		wantPausedUntil: now.Add(time.Second),
	}, {
		name:      "not at all, if the cause is not a rate limit",
		otherScan: failedWith(&statemsg.Job{Phase: statemsg.JobFailed}),
	}, {
		name: "until the time in the Job's message",
		otherScan: failedWith(&statemsg.Job{
			Phase:     statemsg.JobFailed,
			RateLimit: &statemsg.RateLimit{Registry: "slow.test", Until: inAnHour},
		}),
		wantPausedUntil: inAnHour,
		wantBlocked:     rateLimited,
	}, {
		name:            "until the time in the ImageScan, which is all that a restart needs",
		otherScan:       Input{UID: "other"}.withStatus(ref, rateLimitedStatus(inAnHour)),
		wantPausedUntil: inAnHour,
		wantBlocked:     rateLimited,
	}, {
		name:      "no longer, once that time has come",
		otherScan: failedWith(nil).withStatus(ref, rateLimitedStatus(now)),
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			want := []string{"slow.test/b", "the.other.test/b"}
			q := queueOf(10, tt.otherScan, scanWith("s", want...))
			if !tt.wantPausedUntil.IsZero() {
				want = []string{"the.other.test/b"}
			}

			round := q.NewRound(now)
			expectEqual(t, "candidates", want, drain(round, nil))
			expectEqual(t, "queued images", 2, round.QueuedImages())
			expectEqual(t, "next expiry", tt.wantPausedUntil, q.NextExpiry())
			expectEqual(t, "blocked reason", tt.wantBlocked, q.BlockedReason("s"))
		})
	}
}

func TestImagesAreOfferedAgainWhenTheirPauseEnds(t *testing.T) {
	end := now.Add(time.Minute)
	limited := scanWith("limited", "slow.test/a").withStatus("slow.test/a", rateLimitedStatus(end))
	q := queueOf(10, limited, scanWith("other", "slow.test/b"))

	justBefore := end.Add(-time.Second)
	expectEqual(t, "candidates during the pause", nil, drain(q.NewRound(justBefore), nil))
	expectEqual(t, "expired during the pause", nil, q.Expired(justBefore))

	expectEqual(t, "expired scans", []types.UID{"limited", "other"}, slices.Sorted(slices.Values(q.Expired(end))))
	q.Update(limited, end)
	expectEqual(t, "candidates after the pause", []string{"slow.test/a", "slow.test/b"}, drain(q.NewRound(end), nil))
	expectEqual(t, "blocked reason", nil, q.BlockedReason("other"))
}

func TestACopyWaitsForNeitherAPauseNorItsImagesRetry(t *testing.T) {
	const ref, manifest = "slow.test/b", "sha256:1"
	in := scanWith("limited", "slow.test/a", ref)
	spec := progress.SpecOf(in.Scan)
	status := rateLimitedStatus(now.Add(time.Hour))
	status.CopyRequested = true
	status.SBOM = &stocktake.SBOM{
		ManifestDigest: manifest,
		Location:       spec.Output.Location(spec.Output.DigestPath(output.Owner{}, manifest, spec.Format)),
	}

	q := queueOf(10, in.withStatus(ref, status))
	expectEqual(t, "candidates", []string{ref}, drain(q.NewRound(now), nil))
}
