package instance

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/rbac"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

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

// load starts a reconciliation. It returns nil if the instance or its definition no longer exists,
// or if a new instance has to wait for the definition's cache to catch up.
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

	// The upgrade policy can pin an instance to its first chart version, so that version must not come from
	// a stale definition. The pending definition event enqueues the instance again.
	if rc.status.HelmChartVersion == "" {
		stale, err := r.isStale(ctx, definition)
		if stale || err != nil {
			return nil, client.IgnoreNotFound(err)
		}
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

// isStale reports whether the API server has a newer version of a cached definition.
func (r *Reconciler) isStale(ctx context.Context, cached *v1alpha1.CompositionDefinition) (bool, error) {
	var latest v1alpha1.CompositionDefinition
	if err := r.uncached.Get(ctx, client.ObjectKeyFromObject(cached), &latest); err != nil {
		return false, err
	}
	return latest.ResourceVersion != cached.ResourceVersion, nil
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

// owns reports whether a live object was created for this instance, by the composer or by Krateo.
// It returns false for nil.
func (rc *reconciliation) owns(object *unstructured.Unstructured) bool {
	return object != nil && rc.key.isOwnerIn(object.GetLabels())
}

func (rc *reconciliation) requeueAfter(delay time.Duration) { rc.requeue.At(time.Now().Add(delay)) }
