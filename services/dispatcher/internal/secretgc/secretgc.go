// Package secretgc cleans up the Secrets that package jobcreator creates for each Job. It makes the Job
// the owner of its Secrets, and deletes them as soon as the Job finishes.
package secretgc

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

// controllerName appears in metric labels, so dashboards depend on it.
const controllerName = "sweep"

// gracePeriod is how long a new Secret may exist without its Job, which is created after it.
const gracePeriod = 30 * time.Second

type reconciler struct {
	client client.Client
	clock  clock.PassiveClock
}

// Setup adds the controller to the manager.
func Setup(svc *service.Service) error {
	return app.Controller[reconcile.Request](svc.App, controllerName, 1).
		For(&corev1.Secret{}).
		Watches(&batchv1.Job{}, handler.EnqueueRequestsFromMapFunc(secretsOfJob)).
		Complete(&reconciler{client: svc.Manager.GetClient(), clock: clock.RealClock{}})
}

func secretsOfJob(_ context.Context, job client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for _, suffix := range jobspec.SecretSuffixes {
		key := client.ObjectKey{Namespace: job.GetNamespace(), Name: job.GetName() + suffix}
		requests = append(requests, reconcile.Request{NamespacedName: key})
	}
	return requests
}

func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var secret corev1.Secret
	if err := r.client.Get(ctx, request.NamespacedName, &secret); err != nil {
		return service.Result(0, client.IgnoreNotFound(err))
	}
	jobName := secret.Labels[jobspec.JobLabel]
	if jobName == "" {
		return service.Result(0, nil)
	}

	var job batchv1.Job
	err := r.client.Get(ctx, client.ObjectKey{Namespace: secret.Namespace, Name: jobName}, &job)
	if client.IgnoreNotFound(err) != nil {
		return service.Result(0, err)
	}
	jobMissing := apierrors.IsNotFound(err)
	graceLeft := secret.CreationTimestamp.Add(gracePeriod).Sub(r.clock.Now())

	switch {
	case jobMissing && !ownedByJob(&secret) && graceLeft > 0:
		return service.Result(graceLeft, nil)
	case jobMissing || outcome.TerminalCondition(&job) != nil:
		err = r.client.Delete(ctx, &secret, client.Preconditions{UID: &secret.UID})
	case !ownedByJob(&secret):
		err = r.setOwner(ctx, &secret, &job)
	}
	return service.Result(0, client.IgnoreNotFound(err))
}

func ownedByJob(secret *corev1.Secret) bool {
	return slices.ContainsFunc(secret.OwnerReferences, func(owner metav1.OwnerReference) bool {
		return owner.Kind == "Job"
	})
}

// setOwner lets Kubernetes delete the Secret with its Job, even if the dispatcher is no longer running.
func (r *reconciler) setOwner(ctx context.Context, secret *corev1.Secret, job *batchv1.Job) error {
	patch := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{})
	secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "Job", Name: job.Name, UID: job.UID}}
	return r.client.Patch(ctx, secret, patch)
}
