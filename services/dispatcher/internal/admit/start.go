package admit

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/names"
	"github.com/stocktake-k8s/stocktake/internal/output"
	"github.com/stocktake-k8s/stocktake/internal/progress"
	"github.com/stocktake-k8s/stocktake/internal/task"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/pkg/messages"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

var (
	activeJobs = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_jobs_active",
		Help: "Scan Jobs that have not finished.",
	})
	createdJobs = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "stocktake_jobs_created_total",
		Help: "Scan Jobs created.",
	})
)

var (
	// errStale means that Kubernetes has moved on from what the stream says of a scan.
	errStale  = errors.New("the scan has changed")
	errCreate = errors.New("creating the Job")
)

// start creates the image's next Job, unless a look past the caches shows that it needs none.
func (r *reconciler) start(ctx context.Context, q *queue, image *messages.Image) (started bool, err error) {
	if q.store == nil {
		if err := r.confirm(ctx, q); err != nil {
			return false, err
		}
	}
	if q.store.oneJob != "" && q.active > 0 {
		return false, q.store.oneJob
	}
	var record stocktake.ImageScan
	key := client.ObjectKey{Namespace: q.scan.Namespace, Name: names.ImageScan(q.scan.Name, string(q.uid), image.Key)}
	if err := r.live.Get(ctx, key, &record); client.IgnoreNotFound(err) != nil {
		return false, err
	}
	run := q.scan.Run
	if notBefore, due := progress.Due(run, image, record.Status); !due || r.clock.Now().Before(notBefore) {
		return false, nil
	}
	job := jobspec.Build(r.settings, jobspec.Request{ScanUID: q.uid, Plan: q.plan, OneNode: q.store.oneNode, Task: &task.Task{
		Owner:      output.Owner{Cluster: r.settings.Cluster, Namespace: q.scan.Namespace, Name: q.scan.Name},
		Run:        run.Number,
		Attempt:    progress.NextAttempt(run, record.Status),
		ConfigHash: run.ConfigHash,
		Key:        image.Key,
		Image:      task.Image{Refs: image.Refs, Digest: image.Digest, Platform: image.Platform},
		Format:     q.plan.Format,
		Output:     q.plan.Output,
		Registries: r.settings.Registries,
	}})
	// A Job of this name is this very attempt, made by an earlier leader or an unanswered request.
	if err := r.client.Create(ctx, job); apierrors.IsAlreadyExists(err) {
		return true, nil
	} else if err != nil {
		return false, fmt.Errorf("%w: %w", errCreate, err)
	}
	createdJobs.Inc()
	log.FromContext(ctx).Info("Started a Job", "job", job.Name, "scan", q.scan.Namespace+"/"+q.scan.Name, "image", image.Refs[0], "run", run.Number)
	return true, nil
}

// confirm checks that status records the queue's run, and looks at the scan's store.
func (r *reconciler) confirm(ctx context.Context, q *queue) error {
	var scan kusari.NamespaceScan
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: q.scan.Namespace, Name: q.scan.Name}, &scan); client.IgnoreNotFound(err) != nil {
		return err
	}
	if scan.UID != q.uid || scan.Generation != q.scan.Generation || progress.RunOf(&scan.Status).Number != q.scan.Run.Number {
		return errStale
	}
	var err error
	q.store, err = r.lookAtStore(ctx, q.plan.Output)
	return err
}
