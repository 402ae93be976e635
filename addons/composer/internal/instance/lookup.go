package instance

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/policy"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/release"
)

// lookupFunc returns a restricted version of Helm's template function `lookup`. If a chart passes values to `tpl`,
// the author of an instance can call `lookup`. The function therefore reads only the instance's objects,
// and the objects that the definition's spec.permissions.lookups allows.
func (rc *reconciliation) lookupFunc(ctx context.Context) release.LookupFunc {
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		mapping, err := rc.Cluster.Mapping(schema.FromAPIVersionAndKind(apiVersion, kind))
		if err != nil {
			return nil, err
		}
		ref := v1alpha1.ObjectRef{
			APIVersion: apiVersion,
			Kind:       mapping.GroupVersionKind.Kind,
			Resource:   mapping.Resource.Resource,
			Namespace:  lookupNamespace(mapping, namespace),
			Name:       name,
		}

		if policy.Matches(rc.definition.Spec.Permissions.Lookups, ref, rc.key.Namespace) {
			return rc.lookupAllowed(ctx, ref)
		}
		return rc.lookupOwned(ctx, ref)
	}
}

// lookupNamespace returns the namespace to authorize. For a namespaced kind, an empty namespace
// means every namespace, which only a rule for all namespaces may allow.
func lookupNamespace(mapping *meta.RESTMapping, requested string) string {
	switch {
	case mapping.Scope.Name() == meta.RESTScopeNameRoot:
		return ""
	case requested == "":
		return policy.AllNamespaces
	default:
		return requested
	}
}

// lookupAllowed behaves like Helm's `lookup`. An empty name returns a list, and a missing object returns an empty map.
func (rc *reconciliation) lookupAllowed(ctx context.Context, ref v1alpha1.ObjectRef) (map[string]any, error) {
	if ref.Namespace == policy.AllNamespaces {
		ref.Namespace = metav1.NamespaceAll
	}

	if ref.Name == "" {
		list, err := rc.Cluster.For(ref).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		return list.UnstructuredContent(), nil
	}

	object, err := rc.Cluster.Get(ctx, ref)
	if object == nil {
		return map[string]any{}, err
	}
	return object.Object, nil
}

// lookupOwned returns one object that belongs to the instance, or an empty map if the object does not exist.
func (rc *reconciliation) lookupOwned(ctx context.Context, ref v1alpha1.ObjectRef) (map[string]any, error) {
	denied := fmt.Errorf("looking up the %s requires an entry in the definition's spec.permissions.lookups", ref)

	// Deny before reading, so that a template cannot learn which objects exist in other namespaces.
	mayBeOwned := ref.Namespace == rc.key.Namespace || rc.isManaged(ref)
	if ref.Name == "" || !mayBeOwned {
		return nil, denied
	}

	object, err := rc.Cluster.Get(ctx, ref)
	if object == nil {
		return map[string]any{}, err
	}
	if !rc.owns(object) {
		return nil, denied
	}
	return object.Object, nil
}
