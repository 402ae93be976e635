package permit

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// find returns the entry of the first grant in a namespace that gives the tenant something, or nil.
func (t *tenant) find(in string, kind stocktake.GrantKind, name string) *stocktake.GrantTo {
	for i := range t.grants {
		grant := &t.grants[i]
		if grant.Namespace != in || grant.DeletionTimestamp != nil || !slices.ContainsFunc(grant.Spec.From, t.isSource) {
			continue
		}
		entries := grant.Spec.To
		if len(entries) == 0 {
			entries = []stocktake.GrantTo{{Kind: stocktake.GrantWorkloads}}
		}
		for _, to := range entries {
			if to.Kind == kind && names(to, name) {
				t.Used = append(t.Used, grant)
				return &to
			}
		}
	}
	return nil
}

func (t *tenant) isSource(from stocktake.GrantFrom) bool {
	return t.namespaces.Match(t.namespace, from.Namespace, from.NamespaceSelector)
}

func names(to stocktake.GrantTo, name string) bool {
	switch {
	case to.Name == "":
		return true
	case to.Kind == stocktake.GrantEndpoint:
		return registries.Host(to.Name) == name
	case to.Kind == stocktake.GrantScannerImage:
		pattern, err := imageref.ParsePattern(to.Name)
		return err == nil && imageref.Patterns{pattern}.Match(name)
	}
	return to.Name == name
}
