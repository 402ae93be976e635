// Package sweep ties each of a Job's Secrets to its Job, and deletes it when the Job ends.
package sweep

import (
	"context"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	"github.com/stocktake-k8s/stocktake/internal/runtime/service"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/jobspec"
	"github.com/stocktake-k8s/stocktake/services/dispatcher/internal/outcome"
)

// grace is how long a new Secret may wait for its Job.
const grace = 30 * time.Second

type reconciler struct {
	client client.Client
	clock  clock.PassiveClock
}

// Setup adds the controller.
func Setup(a *service.Service) error {
	secretsOf := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, job client.Object) (requests []reconcile.Request) {
		for _, suffix := range jobspec.SecretSuffixes {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: job.GetNamespace(), Name: job.GetName() + suffix}})
		}
		return requests
	})
	return app.Controller[reconcile.Request](a.App, "sweep", 1).
		For(&corev1.Secret{}).
		Watches(&batchv1.Job{}, secretsOf).
		Complete(&reconciler{client: a.Manager.GetClient(), clock: clock.RealClock{}})
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var (
		secret corev1.Secret
		job    batchv1.Job
	)
	if err := r.client.Get(ctx, request.NamespacedName, &secret); err != nil || secret.Labels[jobspec.JobLabel] == "" {
		return service.Result(0, client.IgnoreNotFound(err))
	}
	err := r.client.Get(ctx, client.ObjectKey{Namespace: secret.Namespace, Name: secret.Labels[jobspec.JobLabel]}, &job)
	owned := slices.ContainsFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Job" })
	switch wait := secret.CreationTimestamp.Add(grace).Sub(r.clock.Now()); {
	case apierrors.IsNotFound(err) && !owned && wait > 0:
		return service.Result(wait, nil)
	case apierrors.IsNotFound(err), err == nil && outcome.End(&job) != nil:
		err = r.client.Delete(ctx, &secret, client.Preconditions{UID: &secret.UID})
	case err == nil && !owned: // so that it goes with the Job even if the dispatcher has gone
		before := secret.DeepCopy()
		secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: job.Name, UID: job.UID}}
		err = r.client.Patch(ctx, &secret, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	}
	return service.Result(0, client.IgnoreNotFound(err))
}
