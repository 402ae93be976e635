package instance

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/stocktake-k8s/stocktake/addons/composer/api/v1alpha1"
	"github.com/stocktake-k8s/stocktake/addons/composer/internal/intent"
)

// lookup returns the template function. A chart that passes values to tpl lets their author call
// it, so it reads only the instance's own objects, and those that the definition lists.
func (p *pass) lookup(ctx context.Context) func(apiVersion, kind, namespace, name string) (map[string]any, error) {
	return func(apiVersion, kind, namespace, name string) (map[string]any, error) {
		mapping, err := p.Cluster.Mapping(schema.FromAPIVersionAndKind(apiVersion, kind))
		if err != nil {
			return nil, err
		} else if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			namespace = ""
		} else if namespace == "" { // so that only a rule for any namespace matches
			namespace = "*"
		}
		ref := v1alpha1.ObjectRef{APIVersion: apiVersion, Kind: mapping.GroupVersionKind.Kind, Resource: mapping.Resource.Resource, Namespace: namespace, Name: name}
		allowed := intent.Allows(p.definition.Spec.Permissions.Lookups, ref, p.key.Namespace)
		refusal := fmt.Errorf("looking up the %s takes an entry in the definition's spec.permissions.lookups", ref)
		if !allowed && (name == "" || namespace != p.key.Namespace && !slices.ContainsFunc(p.status.Managed, ref.Is)) {
			return nil, refusal
		} else if namespace == "*" {
			ref.Namespace = ""
		}
		if name == "" {
			list, err := p.Cluster.For(ref).List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, err
			}
			return list.UnstructuredContent(), nil
		}
		object, err := p.Cluster.Get(ctx, ref)
		if object == nil {
			return map[string]any{}, err
		} else if !allowed && !p.owns(object) {
			return nil, refusal
		}
		return object.Object, nil
	}
}
