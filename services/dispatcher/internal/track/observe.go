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

var duration = promauto.With(metrics.Registry).NewHistogramVec(prometheus.HistogramOpts{
	Name:    "stocktake_job_duration_seconds",
	Help:    "The time from a scan Job's creation to its result.",
	Buckets: prometheus.ExponentialBuckets(2, 2, 11),
}, []string{"result"})

// observe measures and traces the Jobs whose result has just been published. sent is what the stream held before.
func observe(uid types.UID, attempts []attempt, sent map[string]*statemsg.Job) {
	for _, a := range attempts {
		if before := sent[a.job.Name]; a.recorded || a.message.Phase == statemsg.JobStarted || before != nil && before.Phase != statemsg.JobStarted {
			continue
		}
		began, trace := a.job.CreationTimestamp.Time, tracing.Trace{Scan: uid, Run: a.task.Run, Key: a.task.Key}
		duration.WithLabelValues(string(a.message.Phase)).Observe(a.message.FinishedAt.Sub(began).Seconds())
		var failure string
		if a.message.Problem != nil {
			failure = a.message.Problem.Reason
		}
		trace.Span("job", began, a.message.FinishedAt, failure, attribute.String("k8s.job.name", a.job.Name))
		for _, pod := range a.pods {
			for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
				if end := container.State.Terminated; end != nil && !end.StartedAt.IsZero() {
					trace.Span(container.Name, end.StartedAt.Time, end.FinishedAt.Time, "", attribute.Int("process.exit.code", int(end.ExitCode)))
				}
			}
		}
	}
}
