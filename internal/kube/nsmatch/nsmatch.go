// Package nsmatch says whether a grant's source names a namespace.
package nsmatch

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespaces holds the labels of each.
type Namespaces map[string]labels.Set

// ListNamespaces lists them from a cache, whose objects it shares.
func ListNamespaces(ctx context.Context, cache client.Reader) (Namespaces, error) {
	list := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NamespaceList"}}
	err := cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	namespaces := make(Namespaces, len(list.Items))
	for i := range list.Items {
		namespaces[list.Items[i].Name] = list.Items[i].Labels
	}
	return namespaces, err
}

// Match reports whether a source, which has a name or a selector, includes a namespace. A selector
// that cannot be read matches nothing, and none matches a namespace whose labels are unknown.
func (n Namespaces) Match(namespace, name string, selector *metav1.LabelSelector) bool {
	if selector == nil {
		return name == namespace
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	own, known := n[namespace]
	return err == nil && known && parsed.Matches(own)
}
