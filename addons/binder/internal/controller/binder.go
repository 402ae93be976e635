// Package controller reconciles ServiceBindings and ServiceBindingRequests. For both kinds, it collects the values
// of the services into a Secret, and projects that Secret into the workloads.
package controller

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/apiresource"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/authz"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/natscreds"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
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

	controller, err := app.Controller[reconcile.Request](a, adapter.controllerName, concurrentReconciles).
		For(adapter.newObject(), lifecycle.SpecChanged).
		Owns(&corev1.Secret{}).
		Watches(&v1.ClusterWorkloadResourceMapping{}, allBindings).
		Build(reconciler[B]{Binder: b, adapter: adapter, tracker: tracker})
	tracker.controller = controller
	return err
}

// BindsScan reports whether the namespace has a binding of either kind with the UID that lists the scan as a service.
//
// It compares the service's kind by name instead of resolving it, so NATS never waits for API discovery. That is
// safe because the caller has already verified credentials that were issued for this scan.
func (b *Binder) BindsScan(ctx context.Context, namespace, bindingUID, scan string) bool {
	var requests v1alpha1.ServiceBindingRequestList
	if err := b.List(ctx, &requests, client.InNamespace(namespace)); err != nil {
		return false
	}
	var bindings v1.ServiceBindingList
	if err := b.List(ctx, &bindings, client.InNamespace(namespace)); err != nil {
		return false
	}

	isScan := func(kind, name string) bool {
		return name == scan && podspec.IsNameOf(strings.ToLower(strings.TrimSpace(kind)), "namespacescans")
	}
	selectsScan := func(selector v1alpha1.BackingServiceSelector) bool {
		return isScan(selector.Kind, selector.ResourceRef)
	}

	for _, request := range requests.Items {
		if string(request.UID) == bindingUID {
			return slices.ContainsFunc(request.Spec.BackingServiceSelectors, selectsScan)
		}
	}
	for _, binding := range bindings.Items {
		if string(binding.UID) == bindingUID {
			return isScan(binding.Spec.Service.Kind, binding.Spec.Service.Name)
		}
	}
	return false
}
