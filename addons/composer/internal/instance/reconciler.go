// Package instance reconciles instances, which are the objects of the generated kinds.
// It maintains one Helm release for each instance.
package instance

import (
	"context"
	"errors"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/apiref"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/cluster"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/fetch"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/jq"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/telemetry"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

const (
	workers          = 8
	reconcileTimeout = 3 * release.HookTimeout
)

// Reconciler reconciles the instances of every generated kind.
type Reconciler struct {
	Cluster *cluster.Cluster
	Charts  *fetch.Charts
	Metrics *telemetry.Metrics
	// Retry is the delay before the first retry after a failure.
	Retry time.Duration
	// Poll is the interval at which an apiRef is called, and at which a failed status field is evaluated again.
	Poll time.Duration

	client   client.Client
	uncached client.Reader
	secrets  corev1.SecretsGetter
	// composerNamespace is the namespace that the composer runs in.
	composerNamespace string
	// krateoNamespace replaces composerNamespace in global.krateoNamespace, unless it is empty.
	krateoNamespace string
	watches         *watches
	restActions     apiref.Client
	defaults        projectionDefaults
	jq              jq.Runner
	// failures maps a Key to the failure of the instance's last Helm operation.
	failures sync.Map
}

// Setup adds the controller to the manager.
func (r *Reconciler) Setup(a *app.App) error {
	kube.ManagedFieldsManager = v1alpha1.Manager
	r.client = a.Manager.GetClient()
	r.uncached = a.Manager.GetAPIReader()
	r.composerNamespace = a.Namespace

	var err error
	r.secrets, err = corev1.NewForConfig(r.Cluster.Config)
	if err != nil {
		return err
	}
	r.watches, err = newWatches(r.Cluster.Config, a.Manager.GetCache())
	if err != nil {
		return err
	}

	return app.Controller[Key](a, "instance", workers).
		WatchesRawSource(source.TypedFunc[Key](r.watches.start)).
		Complete(r)
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Reconciler) Reconcile(ctx context.Context, key Key) (reconcile.Result, error) {
	// Helm keeps applying objects after its context is canceled, so it is safer to let an operation finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reconcileTimeout)
	defer cancel()

	rc, err := r.load(ctx, key)
	if rc == nil {
		return app.Result(0, err)
	}
	done := r.Metrics.StartReconcile(ctx, rc.object.GetKind())

	switch {
	case isPaused(rc.object):
		rc.markPaused()
	case rc.object.GetDeletionTimestamp() != nil:
		err = rc.uninstall(ctx)
		if err == nil {
			done(nil)
			return app.Result(0, lifecycle.RemoveFinalizer(ctx, r.client, rc.object, v1alpha1.Finalizer))
		}
		rc.markOutcome(err)
	default:
		if err := lifecycle.AddFinalizer(ctx, r.client, rc.object, v1alpha1.Finalizer); err != nil {
			return app.Result(0, err)
		}
		err = rc.sync(ctx)
		rc.markOutcome(err)
	}

	statusErr := rc.updateStatus(ctx)
	done(errors.Join(err, statusErr))
	return app.Result(rc.requeue.After(time.Now()), client.IgnoreNotFound(statusErr))
}
