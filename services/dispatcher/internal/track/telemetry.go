package track

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"go.opentelemetry.io/otel/attribute"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
)

var jobDuration = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
	Name:    "stocktake_job_duration_seconds",
	Help:    "The time from a scan Job's creation to its result.",
	Buckets: prometheus.ExponentialBuckets(2, 2, 11),
}, []string{"result"})

// observeNewResults records metrics and spans for the results that have just been published.
// previous holds the messages that the state stream had before.
func observeNewResults(uid types.UID, attempts []attempt, previous map[string]*statemsg.Job) {
	for _, a := range attempts {
		before := previous[a.job.Name]
		alreadyPublished := before != nil && before.Phase != statemsg.JobStarted
		if a.hasResult() && !a.recorded && !alreadyPublished {
			observeResult(uid, a)
		}
	}
}

func observeResult(uid types.UID, a attempt) {
	start := a.job.CreationTimestamp.Time
	jobDuration.WithLabelValues(string(a.message.Phase)).Observe(a.message.FinishedAt.Sub(start).Seconds())

	var failureReason string
	if a.message.Problem != nil {
		failureReason = a.message.Problem.Reason
	}
	trace := tracing.Trace{Scan: uid, Run: a.task.Run, Key: a.task.Key}
	trace.Span("job", start, a.message.FinishedAt, failureReason, attribute.String("k8s.job.name", a.job.Name))

	for _, pod := range a.pods {
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			terminated := container.State.Terminated
			if terminated == nil || terminated.StartedAt.IsZero() {
				continue
			}
			exitCode := attribute.Int("process.exit.code", int(terminated.ExitCode))
			trace.Span(container.Name, terminated.StartedAt.Time, terminated.FinishedAt.Time, "", exitCode)
		}
	}
}
