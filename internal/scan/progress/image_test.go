package progress

import (
	"testing"
	"time"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/scan/condition"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// never is the delay of an image that is not due.
const never time.Duration = -1

// delayUntilDue returns how long after the start of currentRun an image is due.
func delayUntilDue(image *statemsg.Image, status stocktake.ImageScanStatus) time.Duration {
	notBefore, due := Due(currentRun, image, status)
	switch {
	case !due:
		return never
	case notBefore.IsZero():
		return 0
	default:
		return notBefore.Sub(start)
	}
}

func TestWhenAnImageInScopeIsDue(t *testing.T) {
	tests := []struct {
		name   string
		status stocktake.ImageScanStatus
		want   time.Duration
	}{
		{name: "it is new", want: 0},
		{name: "it was scanned in this run", status: statusAfter(succeeded(2, 1, "a", "b")), want: never},
		{name: "it was scanned in the last run", status: statusAfter(succeeded(1, 1, "a", "b")), want: 0},
		{name: "it gained a ref after its scan", status: statusAfter(succeeded(2, 1, "a")), want: 0},
		{
			name:   "two Jobs covered its refs",
			status: statusAfter(succeeded(2, 1, "a"), succeeded(2, 2, "b")),
			want:   never,
		},
		{name: "its result was lost", status: statusAfter(lost(1)), want: 0},
		{name: "its result keeps getting lost", status: statusAfter(lost(4)), want: time.Minute},
		{name: "it failed once", status: statusAfter(notFound(2, 1)), want: time.Minute},
		{name: "a failure was delivered twice", status: statusAfter(notFound(2, 1), notFound(2, 1)), want: time.Minute},
		{name: "it failed twice", status: statusAfter(notFound(2, 1), notFound(2, 2)), want: 2 * time.Minute},
		{
			name:   "its backoff is capped",
			status: statusAfter(notFound(2, 1), notFound(2, 2), notFound(2, 3)),
			want:   3 * time.Minute,
		},
		{name: "a new run ignores the last run's backoff", status: statusAfter(notFound(1, 1)), want: 0},
		{
			name:   "a rate limit sets the delay",
			status: statusAfter(rateLimited(1), rateLimited(2), rateLimited(3)),
			want:   2 * time.Minute,
		},
		{
			name:   "a rate limit adds nothing to the backoff",
			status: statusAfter(rateLimited(1), rateLimited(2), notFound(2, 3)),
			want:   time.Minute,
		},
		{name: "a higher memory limit is tried at once", status: statusAfter(outOfMemory(1, 2<<30)), want: 0},
		{name: "its ImageScan is from a later run", status: statusAfter(notFound(3, 1)), want: never},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if got := delayUntilDue(imageWithRefs("a", "b"), tt.status); got != tt.want {
				t.Errorf("the delay is %s, want %s", got, tt.want)
			}
		})
	}
}

func TestWhenAnImageThatLeftTheScopeIsDue(t *testing.T) {
	tests := []struct {
		name string
		// leftAfter is how long after the start of the run the image left the scope.
		leftAfter time.Duration
		status    stocktake.ImageScanStatus
		want      time.Duration
	}{
		{name: "it left before its first scan", want: 0},
		{name: "it left after a permanent failure", status: statusAfter(notFound(2, 1)), want: never},
		{name: "it left before this run", status: statusAfter(succeeded(1, 1, "a")), want: never},
		{name: "it left during this run", leftAfter: time.Hour, status: statusAfter(succeeded(1, 1, "a")), want: 0},
		{
			name:      "it still ran when its backoff ended",
			leftAfter: time.Hour,
			status:    statusAfter(notFound(2, 1)),
			want:      time.Minute,
		},
		{name: "it left after a retryable failure", status: statusAfter(evicted(1)), want: time.Minute},
		{
			name:   "it left after too many retryable failures",
			status: statusAfter(evicted(1), evicted(2), evicted(3)),
			want:   never,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			image := imageWithRefs("a")
			image.GoneSince = start.Add(tt.leftAfter)
			if got := delayUntilDue(image, tt.status); got != tt.want {
				t.Errorf("the delay is %s, want %s", got, tt.want)
			}
		})
	}
}

func TestAnImageWithAProblemIsNeverDue(t *testing.T) {
	image := imageWithRefs("?")
	image.Problem = &condition.Problem{}
	if got := delayUntilDue(image, statusAfter()); got != never {
		t.Errorf("it is due after %s", got)
	}
}

func TestIfChangedKeepsAnEarlierSBOMOnlyIfNothingChanged(t *testing.T) {
	job := succeeded(1, 1, "a")
	job.ConfigHash = "same"
	job.SBOM.Scanner = "v1"
	status := statusAfter(job)

	tests := []struct {
		name   string
		change func(*Run, *statemsg.Image)
		want   State
	}{
		{name: "nothing changed", change: func(*Run, *statemsg.Image) {}, want: Done},
		{name: "the policy is Always", change: func(r *Run, _ *statemsg.Image) { r.IfChanged = false }, want: Pending},
		{name: "the image has no digest", change: func(_ *Run, i *statemsg.Image) { i.Digest = "" }, want: Pending},
		{name: "the ref is new", change: func(_ *Run, i *statemsg.Image) { i.Refs = []string{"b"} }, want: Pending},
		{name: "the output changed", change: func(r *Run, _ *statemsg.Image) { r.ConfigHash = "new" }, want: Pending},
		{name: "the scanner changed", change: func(r *Run, _ *statemsg.Image) { r.Scanner = "v2" }, want: Pending},
		{
			name:   "a user requested the run",
			change: func(r *Run, _ *statemsg.Image) { r.Cause = kusari.CauseRequested },
			want:   Pending,
		},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			run := Run{
				Run:       statemsg.Run{Number: 2, ConfigHash: "same", Scanner: "v1", Cause: kusari.CauseSchedule},
				IfChanged: true,
			}
			image := imageWithRefs("a")
			image.Digest = "sha256:a"
			tt.change(&run, image)

			if got := StateOf(run, image, status); got != tt.want {
				t.Errorf("the state is %d, want %d", got, tt.want)
			}
		})
	}
}
