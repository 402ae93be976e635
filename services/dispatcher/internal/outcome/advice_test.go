package outcome

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func TestAPauseIsBoundedAndAppliesOnlyToTheImagesRegistry(t *testing.T) {
	tests := []struct {
		name       string
		registry   string
		retryAfter int64
		attempt    int32

		wantRegistry string
		wantPause    time.Duration
	}{{
		name:         "Retry-After is honoured",
		registry:     "reg.test",
		retryAfter:   120,
		attempt:      1,
		wantRegistry: "reg.test",
		wantPause:    2 * time.Minute,
	}, {
		name:         "without Retry-After, the pause is a minute",
		registry:     "reg.test",
		attempt:      1,
		wantRegistry: "reg.test",
		wantPause:    time.Minute,
	}, {
		name:         "a short pause grows with each attempt",
		registry:     "reg.test",
		retryAfter:   1,
		attempt:      8,
		wantRegistry: "reg.test",
		wantPause:    256 * time.Second,
	}, {
		name:       "a huge pause is capped, and an unrelated registry is not paused",
		registry:   "docker.io",
		retryAfter: 1 << 60,
		attempt:    1,
		wantPause:  6 * time.Hour,
	}}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			jobTask := &task.Task{Attempt: tt.attempt, Image: imageref.Source{Refs: []string{"reg.test/a"}}}
			failure := &report.Failure{Reason: stocktake.ReasonRateLimited, Registry: tt.registry, RetryAfter: tt.retryAfter}
			message := Read(failedJob, jobTask, scannerReported(failure))

			want := &statemsg.RateLimit{Registry: tt.wantRegistry, Until: message.FinishedAt.Add(tt.wantPause)}
			if diff := cmp.Diff(want, message.RateLimit); diff != "" {
				t.Errorf("rate limit (-want +got):\n%s", diff)
			}
		})
	}
}
