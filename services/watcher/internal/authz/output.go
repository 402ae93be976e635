package authz

import (
	"net/url"

	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/scan/scangrant"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// authorizeOutput checks an output that uses a PVC or credentials from the release namespace. Tenants may
// share such an output, so the scan's path is moved below the grant's prefix.
func (r *review) authorizeOutput(parsed *scanspec.Spec) {
	if !scangrant.OutputNeedsGrant(parsed) {
		return
	}

	entry := r.require(scangrant.OutputAccess(parsed, r.releaseNamespace, r.IdentityAccount))
	r.requireEndpoint(parsed.Output)
	if entry == nil {
		return
	}
	confined := scangrant.Confine(&r.decision.Spec.Output, parsed.Output, entry, r.tenant)
	if !confined {
		r.denials = append(r.denials, "spec.output.type "+string(parsed.Output.Type)+" cannot be shared between tenants.")
	}
}

// requireEndpoint checks the server that the release namespace's credentials would be sent to.
func (r *review) requireEndpoint(destination output.Destination) {
	if destination.Type == kusari.OutputOCI {
		r.require("output.oci.registry", r.inRelease(stocktake.GrantEndpoint, registries.Host(destination.Root)))
		return
	}
	if destination.Endpoint == "" {
		return
	}

	// A path in the endpoint could name a bucket and a prefix, and so escape the granted prefix.
	if endpoint, err := url.Parse(destination.Endpoint); err != nil || endpoint.Path != "" {
		const denial = "spec.output.s3.endpoint has a path, which no ScanGrant allows; give only the host."
		r.denials = append(r.denials, denial)
	}
	r.require("output.s3.endpoint", r.inRelease(stocktake.GrantEndpoint, registries.Host(destination.Endpoint)))
}
