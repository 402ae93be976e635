package controller

import (
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/stocktake-k8s/stocktake/addons/binder/api/v1"
	"github.com/stocktake-k8s/stocktake/addons/binder/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/binder/internal/natscreds"
	"github.com/stocktake-k8s/stocktake/internal/kube/podspec"
)

// Subscribers returns an entry for each scan that a binding of either kind lists as a service, unless the binding is
// being deleted. An empty namespace stands for all of them.
//
// It compares the service's kind by name instead of resolving it, so NATS never waits for API discovery. That is
// safe because an entry gives no access without the credentials that were issued for it.
func (b *Binder) Subscribers(ctx context.Context, namespace string) ([]natscreds.Subscriber, error) {
	var requests v1alpha1.ServiceBindingRequestList
	if err := b.List(ctx, &requests, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	var bindings v1.ServiceBindingList
	if err := b.List(ctx, &bindings, client.InNamespace(namespace)); err != nil {
		return nil, err
	}

	var subscribers []natscreds.Subscriber
	addIfScan := func(binding client.Object, kind, name string) {
		isScan := podspec.IsNameOf(strings.ToLower(strings.TrimSpace(kind)), "namespacescans")
		if isScan && binding.GetDeletionTimestamp() == nil {
			subscribers = append(subscribers, natscreds.NewSubscriber(binding, name))
		}
	}
	for _, request := range requests.Items {
		for _, selector := range request.Spec.BackingServiceSelectors {
			addIfScan(&request, selector.Kind, selector.ResourceRef)
		}
	}
	for _, binding := range bindings.Items {
		addIfScan(&binding, binding.Spec.Service.Kind, binding.Spec.Service.Name)
	}
	return subscribers, nil
}
