// Package scangrant finds the ScanGrant that allows a tenant to use a resource, and confines the tenant's output to
// what that grant allows. The watcher enforces these rules, and the binder add-on uses them to locate a scan's SBOMs.
package scangrant

import (
	"cmp"
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/kube/nsmatch"
	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// Resource is something that a ScanGrant can allow a tenant to use.
type Resource struct {
	// Namespace is where the ScanGrant has to be.
	Namespace string
	Kind      stocktake.GrantKind
	// Name may be empty. Only a grant entry without a name then matches.
	Name string
}

// List returns the ScanGrants sorted by name, so that Find chooses the same one each time when several match. They
// share memory with the cache.
func List(ctx context.Context, cache client.Reader) ([]stocktake.ScanGrant, error) {
	var grants stocktake.ScanGrantList
	err := cache.List(ctx, &grants, client.UnsafeDisableDeepCopy)
	slices.SortFunc(grants.Items, func(a, b stocktake.ScanGrant) int { return cmp.Compare(a.Name, b.Name) })
	return grants.Items, err
}

// Find returns the first grant that allows the tenant to use a resource, and its entry for that resource. Both are
// nil if there is none.
func Find(
	grants []stocktake.ScanGrant, namespaces nsmatch.Namespaces, tenant string, wanted Resource,
) (*stocktake.ScanGrant, *stocktake.GrantTo) {
	includesTenant := func(from stocktake.GrantFrom) bool {
		return namespaces.Match(tenant, from.Namespace, from.NamespaceSelector)
	}
	for i := range grants {
		grant := &grants[i]
		if grant.Namespace != wanted.Namespace || grant.DeletionTimestamp != nil {
			continue
		}
		if !slices.ContainsFunc(grant.Spec.From, includesTenant) {
			continue
		}
		if entry := findEntry(grant, wanted); entry != nil {
			return grant, entry
		}
	}
	return nil, nil
}

// defaultEntries is what an empty spec.to means.
var defaultEntries = []stocktake.GrantTo{{Kind: stocktake.GrantWorkloads}}

func findEntry(grant *stocktake.ScanGrant, wanted Resource) *stocktake.GrantTo {
	entries := grant.Spec.To
	if len(entries) == 0 {
		entries = defaultEntries
	}
	for i := range entries {
		if entry := &entries[i]; entry.Kind == wanted.Kind && matchesName(entry, wanted.Name) {
			return entry
		}
	}
	return nil
}

func matchesName(entry *stocktake.GrantTo, name string) bool {
	switch {
	case entry.Name == "":
		return true
	case entry.Kind == stocktake.GrantEndpoint:
		return registries.Host(entry.Name) == name
	case entry.Kind == stocktake.GrantScannerImage:
		pattern, err := imageref.ParsePattern(entry.Name)
		return err == nil && imageref.Patterns{pattern}.Match(name)
	default:
		return entry.Name == name
	}
}
