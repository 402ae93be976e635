// Package cosi is a driver for the Container Object Storage Interface. It keeps a GarageBucket for each Bucket and a
// GarageKey for each BucketAccess, and never calls Garage itself. It also does the work of COSI's sidecar.
package cosi

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	cosiapi "github.com/stocktake-k8s/stocktake/addons/store/api/cosi"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// DriverName is the driverName of the classes that this driver serves.
const DriverName = "garage.rajsingh.info"

const missingCRDs = "The COSI driver is waiting for the CRDs of objectstorage.k8s.io/v1alpha2. " +
	"Install COSI's CRDs and controller, or set store.cosi.enabled=false. The rest of the store is running."

type driver struct {
	owned.Writer
	// namespace is the operator's own. It holds the GarageBuckets and GarageKeys, where tenants cannot edit them.
	namespace string
}

// Setup starts the driver's controllers once COSI's CRDs exist. The other controllers do not wait for them.
func Setup(a *app.App, kube owned.Writer, intervals controller.Intervals) error {
	if !a.ClusterWide() {
		return errors.New("--enable-cosi cannot be used with --watch-namespaces, because COSI's Buckets are cluster-scoped")
	}

	d := driver{Writer: kube, namespace: a.Namespace}
	return a.Manager.Add(manager.RunnableFunc(func(ctx context.Context) error {
		if !waitForCRDs(ctx, kube.RESTMapper(), intervals.Retry, a.Manager.GetLogger()) {
			return nil
		}
		return errors.Join(d.setupBuckets(a, intervals), d.setupAccesses(a, intervals))
	}))
}

// waitForCRDs returns true when the API server serves both kinds, or false when ctx ends.
func waitForCRDs(ctx context.Context, mapper meta.RESTMapper, interval time.Duration, log logr.Logger) bool {
	find := func(kind string) error {
		_, err := mapper.RESTMapping(cosiapi.GroupVersion.WithKind(kind).GroupKind(), cosiapi.GroupVersion.Version)
		return err
	}

	logged := false
	err := wait.PollUntilContextCancel(ctx, interval, true, func(context.Context) (bool, error) {
		err := errors.Join(find("Bucket"), find("BucketAccess"))
		if err != nil && !logged {
			log.Error(err, missingCRDs)
			logged = true
		}
		return err == nil, nil
	})
	return err == nil
}

func (d driver) setupBuckets(a *app.App, intervals controller.Intervals) error {
	return app.Controller[reconcile.Request](a, "cosi-buckets", 2).
		For(&cosiapi.Bucket{}).
		Watches(&v1beta1.GarageBucket{}, d.enqueueOwner()).
		Complete(reconciler[*cosiapi.Bucket]{
			driver:    d,
			intervals: intervals,
			finalizer: cosiapi.ProtectionFinalizer,
			children:  &v1beta1.GarageBucketList{},
			sync:      d.syncBucket,
			finalize:  d.finalizeBucket,
		})
}

func (d driver) setupAccesses(a *app.App, intervals controller.Intervals) error {
	return app.Controller[reconcile.Request](a, "cosi-accesses", 2).
		For(&cosiapi.BucketAccess{}).
		Owns(&corev1.Secret{}).
		Watches(&v1beta1.GarageKey{}, d.enqueueOwner()).
		Watches(&cosiapi.Bucket{}, lifecycle.EnqueueMatching(d, &cosiapi.BucketAccessList{}, usesBucket)).
		Complete(reconciler[*cosiapi.BucketAccess]{
			driver:    d,
			intervals: intervals,
			finalizer: accessFinalizer,
			children:  &v1beta1.GarageKeyList{},
			sync:      d.syncAccess,
			finalize:  d.finalizeAccess,
		})
}
