// Package instance reconciles instances, which are the objects of the generated kinds.
// It maintains one Helm release for each instance.
package instance

import (
	"context"
	"errors"
	"sync"
	"time"

	"helm.sh/helm/v4/pkg/kube"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/apiref"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/cluster"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/fetch"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/jq"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/rbac"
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

	client  client.Client
	secrets corev1.SecretsGetter
	// composerNamespace is the namespace that the composer runs in.
	composerNamespace string
	watches           *watches
	restActions       apiref.Client
	defaults          projectionDefaults
	jq                jq.Runner
	// failures maps a Key to the failure of the instance's last Helm operation.
	failures sync.Map
}

// Setup adds the controller to the manager.
func (r *Reconciler) Setup(a *app.App) error {
	kube.ManagedFieldsManager = v1alpha1.Manager
	r.client = a.Manager.GetClient()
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

// reconciliation holds the state of one reconcile of one instance.
type reconciliation struct {
	*Reconciler
	key        Key
	definition *v1alpha1.CompositionDefinition
	object     *unstructured.Unstructured
	// status is the working copy of the status fields that the composer owns.
	status   v1alpha1.InstanceStatus
	identity rbac.Identity
	release  release.Release
	// lastRevision is nil if the release does not exist or has not been read.
	lastRevision *release.Revision
	// liveObjects holds the managed objects that repairDrift read, so that status projection need not read them again.
	// It is nil until repairDrift succeeds. The entry for an expired Job is nil.
	liveObjects []*unstructured.Unstructured
	requeue     app.Wakeup
}

// load starts a reconciliation. It returns nil if the instance or its definition no longer exists.
// The instance is read uncached, because its status determines which permissions its identity is granted.
func (r *Reconciler) load(ctx context.Context, key Key) (*reconciliation, error) {
	definition := r.watches.definitionOf(key.Resource)
	if definition == nil {
		return nil, nil
	}
	rc := &reconciliation{Reconciler: r, key: key, definition: definition}
	rc.identity = rbac.Identity{
		Client:     r.client,
		Namespace:  r.composerNamespace,
		InstanceID: key.id(),
		Owner:      key.String(),
	}

	object, err := rc.instanceClient().Get(ctx, key.Name, metav1.GetOptions{})
	if err != nil {
		r.failures.Delete(key)
		if isInstanceNotFound(err, key) {
			// If a user removed the finalizer, the instance was deleted without revoking its permissions.
			return nil, rc.identity.Revoke(ctx)
		}
		return nil, client.IgnoreNotFound(err)
	}
	rc.object = object
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(rc.storedStatus(), &rc.status); err != nil {
		return nil, err
	}

	impersonated, err := r.Cluster.Impersonate(rc.identity.User())
	if err != nil {
		return nil, err
	}
	rc.release = release.Release{
		Cluster:       r.Cluster,
		Impersonated:  impersonated,
		Secrets:       r.secrets,
		Namespace:     key.Namespace,
		Name:          key.releaseName(),
		InstanceID:    key.id(),
		TrustedDigest: rc.status.Digest,
	}
	return rc, nil
}

// isInstanceNotFound distinguishes a deleted instance from an API version that is not served yet.
// The API server returns 404 for both.
func isInstanceNotFound(err error, key Key) bool {
	if !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return false
	}
	statusErr, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && statusErr.ErrStatus.Details != nil && statusErr.ErrStatus.Details.Name == key.Name
}

func (rc *reconciliation) instanceClient() dynamic.ResourceInterface {
	return rc.Cluster.Resource(rc.definition.Status.Instances()).Namespace(rc.key.Namespace)
}

// owns reports whether a live object was created for this instance. It returns false for nil.
func (rc *reconciliation) owns(object *unstructured.Unstructured) bool {
	return object != nil && object.GetLabels()[v1alpha1.InstanceLabel] == rc.key.id()
}

func (rc *reconciliation) requeueAfter(delay time.Duration) { rc.requeue.At(time.Now().Add(delay)) }
