package authz

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/registry/imageref"
	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// resource is something that a ScanGrant can allow a tenant to use.
type resource struct {
	// namespace is where the ScanGrant has to be.
	namespace string
	kind      stocktake.GrantKind
	// name may be empty. Only a grant entry without a name then matches.
	name string
}

func workloadsIn(namespace string) resource {
	return resource{namespace: namespace, kind: stocktake.GrantWorkloads}
}

// inRelease returns a resource that is granted in the release namespace.
func (p *policy) inRelease(kind stocktake.GrantKind, name string) resource {
	return resource{namespace: p.releaseNamespace, kind: kind, name: name}
}

// require is like useGrant, but denies the scan if there is no grant. field is the spec field that needs it.
func (r *review) require(field string, wanted resource) *stocktake.GrantTo {
	entry := r.useGrant(wanted)
	if entry == nil {
		const format = "spec.%s needs a ScanGrant in the namespace %s, from %s to %s."
		to := strings.TrimSpace(string(wanted.kind) + " " + wanted.name)
		r.denials = append(r.denials, fmt.Sprintf(format, field, wanted.namespace, r.tenant, to))
	}
	return entry
}

// useGrant returns the first grant entry that allows the tenant to use a resource, or nil. It adds the entry's
// ScanGrant to the Decision's UsedGrants.
func (r *review) useGrant(wanted resource) *stocktake.GrantTo {
	for i := range r.grants {
		grant := &r.grants[i]
		if grant.Namespace != wanted.namespace || grant.DeletionTimestamp != nil {
			continue
		}
		if !slices.ContainsFunc(grant.Spec.From, r.includesTenant) {
			continue
		}
		if entry := findEntry(grant, wanted); entry != nil {
			r.decision.UsedGrants = append(r.decision.UsedGrants, grant)
			return entry
		}
	}
	return nil
}

func (r *review) includesTenant(from stocktake.GrantFrom) bool {
	return r.namespaces.Match(r.tenant, from.Namespace, from.NamespaceSelector)
}

// defaultEntries is what an empty spec.to means.
var defaultEntries = []stocktake.GrantTo{{Kind: stocktake.GrantWorkloads}}

func findEntry(grant *stocktake.ScanGrant, wanted resource) *stocktake.GrantTo {
	entries := grant.Spec.To
	if len(entries) == 0 {
		entries = defaultEntries
	}
	for i := range entries {
		if entry := &entries[i]; entry.Kind == wanted.kind && matchesName(entry, wanted.name) {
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
