// Package controller reconciles ServiceBindings and ServiceBindingRequests. For both kinds, it collects the values
// of the services into a Secret, and projects that Secret into the workloads.
package controller

import (
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/authz"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/collector"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/natscreds"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const concurrentReconciles = 4

// Binder holds the clients and settings that the two controllers share.
type Binder struct {
	owned.Writer
	// Uncached reads services and workloads. They can be of any kind, so their full objects are never cached.
	Uncached client.Client
	// MetadataCache watches the metadata of services and workloads, to detect changes.
	MetadataCache    cache.Cache
	Resources        *apiresource.Resolver
	SigningKey       authz.SigningKey
	NATS             *natscreds.Provider
	ReleaseNamespace string
	Tenancy          collector.Tenancy
	// RetryInterval is how often a binding that is not ready is retried. No watch reports a new kind or permission.
	RetryInterval time.Duration
}

// Setup adds a controller for each kind of binding to the manager.
func (b *Binder) Setup(a *app.App) error {
	return errors.Join(addController(a, b, requestAdapter), addController(a, b, serviceBindingAdapter))
}

func addController[B authz.Binding](a *app.App, b *Binder, adapter kindAdapter[B]) error {
	tracker := newDependencyTracker(b.MetadataCache)
	allBindings := lifecycle.EnqueueMatching(b, adapter.emptyList, func(B, client.Object) bool { return true })

	builder := app.Controller[reconcile.Request](a, adapter.controllerName, concurrentReconciles).
		For(adapter.newObject(), lifecycle.SpecChanged).
		Owns(&corev1.Secret{}).
		Watches(&v1.ClusterWorkloadResourceMapping{}, allBindings)

	// The grants and the namespaces' labels decide where a tenant's SBOMs are.
	if b.Tenancy.Enabled {
		builder.Watches(&stocktake.ScanGrant{}, allBindings, lifecycle.SpecChanged)
	}
	if b.Tenancy.Enabled && b.Tenancy.CanListNamespaces {
		isIn := func(binding B, namespace client.Object) bool { return binding.GetNamespace() == namespace.GetName() }
		builder.WatchesMetadata(&corev1.Namespace{}, lifecycle.EnqueueMatching(b, adapter.emptyList, isIn))
	}

	controller, err := builder.Build(reconciler[B]{Binder: b, adapter: adapter, tracker: tracker})
	tracker.controller = controller
	return err
}
