package admit

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/task"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/runtime/tracing"
	"github.com/stocktake-k8s/stocktake/internal/scan/progress"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/credential"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
)

var (
	activeJobs = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_jobs_active",
		Help: "Scan Jobs that have not finished.",
	})
	queuedImages = promauto.With(metrics.Registry).NewGauge(prometheus.GaugeOpts{
		Name: "stocktake_images_queued",
		Help: "Images that are due and have no Job yet.",
	})
	createdJobs = promauto.With(metrics.Registry).NewCounter(prometheus.CounterOpts{
		Name: "stocktake_jobs_created_total",
		Help: "Scan Jobs created.",
	})
)

// errStale means that Kubernetes has moved on from what the stream says of a scan.
var errStale = errors.New("the scan has changed")

// start creates the image's next Job, unless a look past the caches shows that it needs none.
func (r *reconciler) start(ctx context.Context, secrets *credential.Reader, q *queue, image *statemsg.Image) (started bool, err error) {
	began := r.clock.Now()
	if q.store == nil {
		if err := r.confirm(ctx, secrets, q); err != nil {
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
	if notBefore, due := progress.Due(q.run, image, record.Status); !due || r.clock.Now().Before(notBefore) {
		return false, nil
	}
	request := jobspec.Request{
		ScanUID: q.uid, Plan: q.plan, Permit: q.scan.Grants, Task: r.task(q, image, record.Status),
		OneNode: q.store.oneNode, Cache: q.store.cache, CacheOneNode: q.store.cacheOneNode, StoreKeys: q.store.keys, Memory: record.Status.MemoryLimit,
	}
	if request.Logins, request.Task.CredentialWarnings, err = secrets.ForImage(ctx, image.Pull, q.scan.Grants, request.Task.Repositories()); err != nil {
		return false, err
	}
	if request.Owners, err = r.owners(ctx, secrets); err != nil {
		return false, err
	}
	job, own, err := jobspec.Build(r.settings, request)
	if err != nil {
		return false, unbuildable{err}
	}
	if err := r.create(ctx, job, own); err != nil {
		return false, err
	}
	tracing.Trace{Scan: q.uid, Run: q.run.Number, Key: image.Key}.Span("admit", began, r.clock.Now(), "")
	log.FromContext(ctx).Info("Started a Job", "job", job.Name, "scan", q.scan.Namespace+"/"+q.scan.Name, "image", image.Refs[0], "run", q.run.Number)
	return true, nil
}

// owners is the Jobs' ServiceAccount, which lasts exactly as long as the installation.
func (r *reconciler) owners(ctx context.Context, secrets *credential.Reader) ([]metav1.OwnerReference, error) {
	if r.settings.Pod.ServiceAccountName == "" {
		return nil, nil
	}
	account, err := secrets.Account(ctx, r.settings.Pod.ServiceAccountName)
	if err != nil {
		return nil, fmt.Errorf("reading the Jobs' ServiceAccount: %w", err)
	}
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "ServiceAccount", Name: account.Name, UID: account.UID}}, nil
}

func (r *reconciler) task(q *queue, image *statemsg.Image, status stocktake.ImageScanStatus) *task.Task {
	return &task.Task{
		Owner:      output.Owner{Cluster: r.settings.Cluster, Namespace: q.scan.Namespace, Name: q.scan.Name},
		Run:        q.run.Number,
		Attempt:    progress.NextAttempt(q.run, status),
		ConfigHash: q.run.ConfigHash,
		Scanner:    q.plan.Scanner(r.settings.ScannerImage),
		Key:        image.Key,
		Image:      image.Source,
		Format:     q.plan.Format,
		Output:     q.plan.Output,
		Registries: r.settings.Registries,
	}
}

// create makes the Secrets first, since a pod that starts without one waits about ten seconds.
func (r *reconciler) create(ctx context.Context, job *batchv1.Job, secrets []*corev1.Secret) error {
	for _, secret := range secrets {
		err := r.client.Create(ctx, secret)
		// An earlier try left it. It is made anew, so that it is fresh, and not taken for an orphan.
		if apierrors.IsAlreadyExists(err) {
			if err = client.IgnoreNotFound(r.client.Delete(ctx, secret)); err == nil {
				err = r.client.Create(ctx, secret)
			}
		}
		if err != nil {
			return creation{corev1.Resource("secrets"), fmt.Errorf("creating the Job's Secret: %w", err)}
		}
	}
	// A Job of this name is this very attempt, made by an earlier leader or an unanswered request.
	if err := r.client.Create(ctx, job); client.IgnoreAlreadyExists(err) != nil {
		return creation{batchv1.Resource("jobs"), fmt.Errorf("creating the Job: %w", err)}
	} else if err == nil {
		createdJobs.Inc()
	}
	return nil
}

// confirm checks that status records the queue's run, and looks at the scan's store.
func (r *reconciler) confirm(ctx context.Context, secrets *credential.Reader, q *queue) error {
	var scan kusari.NamespaceScan
	if err := r.live.Get(ctx, client.ObjectKey{Namespace: q.scan.Namespace, Name: q.scan.Name}, &scan); client.IgnoreNotFound(err) != nil {
		return err
	}
	if scan.UID != q.uid || scan.Generation != q.scan.Generation || scan.Status.Revision > q.scan.Revision || progress.RunOf(&scan.Status).Number != q.scan.Run.Number {
		return errStale
	}
	var err error
	if q.store, err = r.lookAtStore(ctx, secrets, q); err == nil {
		q.store.cache, q.store.cacheOneNode = r.lookAtCache(ctx, q)
	}
	return err
}
