package bind

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/binder/api/meta"
	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/author"
	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// Setup adds a controller for each kind.
func (b *Binder) Setup(a *app.App) error {
	return errors.Join(setup(a, b, "requests", requests, &v1alpha1.ServiceBindingRequestList{}), setup(a, b, "bindings", standard, &v1.ServiceBindingList{}))
}

func setup[B author.Binding](a *app.App, b *Binder, name string, f flavor[B], list client.ObjectList) (err error) {
	r := reconciler[B]{Binder: b, flavor: f, needs: &needs{metadata: b.Metadata, watched: map[meta.Resource]bool{}, of: map[string]map[string][]need{}}}
	r.needs.controller, err = app.Controller[reconcile.Request](a, name, 4).For(f.empty(), lifecycle.SpecChanged).Owns(&corev1.Secret{}).
		Watches(&v1.ClusterWorkloadResourceMapping{}, lifecycle.EnqueueMatching(b, list, func(B, client.Object) bool { return true })).Build(r)
	return err
}

// Subscribes reports whether a namespace has a binding, of either kind, with the UID and a service of the scan's name.
// A login has already proved that it was issued for that scan, so the kind's spelling is enough, and NATS waits for no discovery.
func (b *Binder) Subscribes(ctx context.Context, namespace, uid, scan string) bool {
	var (
		requests v1alpha1.ServiceBindingRequestList
		bindings v1.ServiceBindingList
	)
	isScan := func(kind, name string) bool {
		return name == scan && podspec.IsNameOf(strings.ToLower(strings.TrimSpace(kind)), "namespacescans")
	}
	return errors.Join(b.List(ctx, &requests, client.InNamespace(namespace)), b.List(ctx, &bindings, client.InNamespace(namespace))) == nil &&
		(slices.ContainsFunc(requests.Items, func(r v1alpha1.ServiceBindingRequest) bool {
			return string(r.UID) == uid && slices.ContainsFunc(r.Spec.BackingServiceSelectors, func(s v1alpha1.BackingServiceSelector) bool { return isScan(s.Kind, s.ResourceRef) })
		}) || slices.ContainsFunc(bindings.Items, func(s v1.ServiceBinding) bool {
			return string(s.UID) == uid && isScan(s.Spec.Service.Kind, s.Spec.Service.Name)
		}))
}
