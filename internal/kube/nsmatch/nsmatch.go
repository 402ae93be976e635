// Package nsmatch matches a namespace against a name or a label selector. Grants use these two forms to say which
// namespaces they apply to.
package nsmatch

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Namespaces maps the name of each namespace to its labels.
type Namespaces map[string]labels.Set

// ListNamespaces reads the metadata of all namespaces. The labels share memory with the cache, so do not change them.
func ListNamespaces(ctx context.Context, cache client.Reader) (Namespaces, error) {
	list := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NamespaceList"}}
	err := cache.List(ctx, &list, client.UnsafeDisableDeepCopy)

	namespaces := make(Namespaces, len(list.Items))
	for i := range list.Items {
		namespaces[list.Items[i].Name] = list.Items[i].Labels
	}
	return namespaces, err
}

// Match reports whether namespace matches selector or, if selector is nil, equals name. An invalid selector matches
// nothing, and no selector matches a namespace that is not in n.
func (n Namespaces) Match(namespace, name string, selector *metav1.LabelSelector) bool {
	if selector == nil {
		return name == namespace
	}

	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return false
	}
	namespaceLabels, ok := n[namespace]
	return ok && parsed.Matches(namespaceLabels)
}
