package progress

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestJobResultsAddUpToAStatus(t *testing.T) {
	sbomOfRun := func(run int64) *stocktake.SBOM {
		return &stocktake.SBOM{Location: "here", Refs: []string{"a"}, Run: run, CompletedAt: APITime(start)}
	}
	tests := []struct {
		name string
		jobs []*statemsg.Job
		want stocktake.ImageScanStatus
	}{
		{
			name: "a failed rescan keeps the last good SBOM",
			jobs: []*statemsg.Job{succeeded(1, 1, "a"), notFound(2, 1)},
			want: stocktake.ImageScanStatus{
				Run:         2,
				Attempts:    1,
				Failures:    1,
				Reason:      stocktake.ReasonNotFound,
				Message:     "404",
				NextRetryAt: new(APITime(start.Add(time.Minute))),
				SBOM:        sbomOfRun(1),
			},
		},
		{
			name: "a success clears the failure",
			jobs: []*statemsg.Job{succeeded(1, 1, "a"), notFound(2, 1), succeeded(2, 2, "a")},
			want: stocktake.ImageScanStatus{Run: 2, Attempts: 2, SBOM: sbomOfRun(2)},
		},
		{
			name: "a rate limit counts as neither an attempt nor a failure",
			jobs: []*statemsg.Job{rateLimited(1), rateLimited(2)},
			want: stocktake.ImageScanStatus{
				Run:            2,
				Deferrals:      2,
				Reason:         stocktake.ReasonRateLimited,
				Message:        "429",
				PausedRegistry: "reg.test",
				NextRetryAt:    new(APITime(start.Add(2 * time.Minute))),
			},
		},
		{
			name: "a success after rate limits is the first attempt",
			jobs: []*statemsg.Job{rateLimited(1), rateLimited(2), succeeded(2, 3, "a")},
			want: stocktake.ImageScanStatus{Run: 2, Attempts: 1, Deferrals: 2, SBOM: sbomOfRun(2)},
		},
		{
			name: "running out of memory is not a failure while the limit can be raised",
			jobs: []*statemsg.Job{outOfMemory(1, 2<<30)},
			want: stocktake.ImageScanStatus{Run: 2, Attempts: 1, MemoryLimit: 2 << 30, Message: "out of memory"},
		},
		{
			name: "running out of memory at the maximum is a failure",
			jobs: []*statemsg.Job{outOfMemory(1, 2<<30), outOfMemory(2, 0)},
			want: stocktake.ImageScanStatus{
				Run:         2,
				Attempts:    2,
				Failures:    1,
				MemoryLimit: 2 << 30,
				Reason:      stocktake.ReasonOOMKilled,
				Message:     "out of memory",
				NextRetryAt: new(APITime(start.Add(time.Minute))),
			},
		},
		{
			name: "a raised memory limit is kept for later runs",
			jobs: []*statemsg.Job{outOfMemory(1, 2<<30), succeeded(2, 2, "a"), succeeded(3, 1, "a")},
			want: stocktake.ImageScanStatus{Run: 3, Attempts: 1, MemoryLimit: 2 << 30, SBOM: sbomOfRun(3)},
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if diff := cmp.Diff(tt.want, statusAfter(tt.jobs...)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestARateLimitedJobStillUsesUpItsAttemptNumber(t *testing.T) {
	status := statusAfter(rateLimited(1), rateLimited(2))
	if got := NextAttempt(currentRun, status); got != 3 {
		t.Errorf("the next attempt is %d, want 3", got)
	}
	if !HasResult(status, 2, 2) {
		t.Error("the second Job has no result")
	}
}

func TestTheRetryDelayGrowsWhenAnOutputKeepsLosingSBOMs(t *testing.T) {
	tests := []struct {
		attempt int32
		want    time.Duration
	}{
		{attempt: 1, want: time.Minute},
		{attempt: 2, want: 2 * time.Minute},
		{attempt: 9, want: 3 * time.Minute},
	}
	for _, tt := range tests {
		status := MarkSBOMLost(statusAfter(succeeded(2, tt.attempt, "a")), true, testBackoff)
		if got := delayUntilDue(imageWithRefs("a"), status); got != tt.want {
			t.Errorf("after attempt %d the delay is %s, want %s", tt.attempt, got, tt.want)
		}
	}
}

func TestTheLostSBOMOfAnImageThatNoLongerRunsIsNotReplaced(t *testing.T) {
	status := MarkSBOMLost(statusAfter(succeeded(2, 1, "a")), false, testBackoff)
	if NeedsFirstScan(status) {
		t.Error("the image would be pulled again")
	}
}
