// Package instance keeps a Helm release for each object of a generated kind.
package instance

import (
	"context"
	"errors"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/apiref"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/cluster"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/fetch"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/jq"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/rights"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/telemetry"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// maxReleaseName is Helm's.
const maxReleaseName = 53

// Key names an instance.
type Key struct{ Resource, Namespace, Name string }

func (k Key) String() string { return path.Join(k.Resource, k.Namespace, k.Name) }

// id is not the UID, so that an instance which is made again adopts what its release kept.
func (k Key) id() string { return names.Hash(k.Resource, k.Namespace, k.Name) }

func (k Key) releaseName() string {
	if len(k.Name) <= maxReleaseName {
		return k.Name
	}
	return names.Label(k.Name[:maxReleaseName-17]) + "-" + k.id()
}

// Reconciler is that of every generated kind.
type Reconciler struct {
	Cluster  *cluster.Cluster
	Charts   *fetch.Charts
	Metrics  *telemetry.Metrics
	API      apiref.Client
	Defaults Defaults
	// Retry is the first wait after a failure. Poll is the wait of an instance with an apiRef, which cannot be watched.
	Retry, Poll time.Duration

	client       client.Client
	secrets      corev1.SecretsGetter
	installation string
	watches      *watches
	jq           jq.Runner
	// failures maps a Key to its last change, if that failed.
	failures sync.Map
}

// pass is one reconcile of one instance.
type pass struct {
	*Reconciler
	key        Key
	definition *v1alpha1.CompositionDefinition
	object     *unstructured.Unstructured
	status     v1alpha1.InstanceStatus
	identity   rights.Identity
	release    release.Release
	// last is the release's newest revision, if it has one.
	last *release.Revision
	// live holds the objects that this pass has read. It is nil until then, and has a nil for a Job that has expired.
	live []*unstructured.Unstructured
	wake app.Wakeup
}

// Reconcile implements reconcile.TypedReconciler.
func (r *Reconciler) Reconcile(ctx context.Context, key Key) (reconcile.Result, error) {
	// Helm goes on applying after its context has ended, so a change is better left to finish.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*release.HookTimeout)
	defer cancel()
	p, err := r.begin(ctx, key)
	if p == nil {
		return app.Result(0, err)
	}
	done := r.Metrics.Reconcile(ctx, p.object.GetKind())
	switch {
	case p.has(v1alpha1.PausedAnnotation):
		p.pause()
	case p.object.GetDeletionTimestamp() != nil:
		if err = p.remove(ctx); err == nil {
			done(nil)
			return app.Result(0, lifecycle.RemoveFinalizer(ctx, r.client, p.object, v1alpha1.Finalizer))
		}
		p.conclude(err)
	default:
		if err := lifecycle.AddFinalizer(ctx, r.client, p.object, v1alpha1.Finalizer); err != nil {
			return app.Result(0, err)
		}
		err = p.sync(ctx)
		p.conclude(err)
	}
	saved := p.finish(ctx)
	done(errors.Join(err, saved))
	return app.Result(p.wake.After(time.Now()), client.IgnoreNotFound(saved))
}

// begin reads the instance from the API server, since rights are given by what its status says. It returns nil if it has gone.
func (r *Reconciler) begin(ctx context.Context, key Key) (*pass, error) {
	p := &pass{Reconciler: r, key: key, definition: r.watches.definitionOf(key.Resource)}
	if p.definition == nil {
		return nil, nil
	}
	p.identity = rights.Identity{Client: r.client, Installation: r.installation, ID: key.id(), Owner: key.String()}
	var err error
	if p.object, err = r.Cluster.Resource(p.definition.Status.Instances()).Namespace(key.Namespace).Get(ctx, key.Name, metav1.GetOptions{}); err != nil {
		if r.failures.Delete(key); gone(err, key) { // its finalizer may have been removed by hand
			return nil, p.identity.Set(ctx, nil)
		}
		return nil, client.IgnoreNotFound(err)
	} else if err := runtime.DefaultUnstructuredConverter.FromUnstructured(p.storedStatus(), &p.status); err != nil {
		return nil, err
	}
	p.release = release.Release{Cluster: r.Cluster, Secrets: r.secrets, Namespace: key.Namespace, Name: key.releaseName(), ID: key.id(), Digest: p.status.Digest}
	if p.release.As, err = r.Cluster.As(p.identity.User()); err != nil {
		return nil, err
	}
	return p, nil
}

// gone tells a missing instance from a version that is not served yet, which is also not found.
func gone(err error, key Key) bool {
	var status *apierrors.StatusError
	return apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) && errors.As(err, &status) &&
		status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == key.Name
}

func (p *pass) has(annotation string) bool {
	on, _ := strconv.ParseBool(strings.TrimSpace(p.object.GetAnnotations()[annotation]))
	return on
}

// owns says whether a live object was made for the instance.
func (p *pass) owns(object *unstructured.Unstructured) bool {
	return object != nil && object.GetLabels()[v1alpha1.InstanceLabel] == p.key.id()
}
