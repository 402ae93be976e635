package authz

import (
	"fmt"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/scan/scangrant"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

func workloadsIn(namespace string) scangrant.Resource {
	return scangrant.Resource{Namespace: namespace, Kind: stocktake.GrantWorkloads}
}

// inRelease returns a resource that is granted in the release namespace.
func (p *policy) inRelease(kind stocktake.GrantKind, name string) scangrant.Resource {
	return scangrant.Resource{Namespace: p.releaseNamespace, Kind: kind, Name: name}
}

// require is like useGrant, but denies the scan if there is no grant. field is the spec field that needs it.
func (r *review) require(field string, wanted scangrant.Resource) *stocktake.GrantTo {
	entry := r.useGrant(wanted)
	if entry == nil {
		const format = "spec.%s needs a ScanGrant in the namespace %s, from %s to %s."
		to := strings.TrimSpace(string(wanted.Kind) + " " + wanted.Name)
		r.denials = append(r.denials, fmt.Sprintf(format, field, wanted.Namespace, r.tenant, to))
	}
	return entry
}

// useGrant returns the first grant entry that allows the tenant to use a resource, or nil. It adds the entry's
// ScanGrant to the Decision's UsedGrants.
func (r *review) useGrant(wanted scangrant.Resource) *stocktake.GrantTo {
	grant, entry := scangrant.Find(r.grants, r.namespaces, r.tenant, wanted)
	if grant != nil {
		r.decision.UsedGrants = append(r.decision.UsedGrants, grant)
	}
	return entry
}
