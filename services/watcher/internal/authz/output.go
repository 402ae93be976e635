package authz

import (
	"cmp"
	"net/url"
	"path"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/registry/registries"
	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// namespacePlaceholder stands for the scan's namespace in a grant's pathPrefix.
const namespacePlaceholder = "{namespace}"

// authorizeOutput checks an output that uses a PVC or credentials from the release namespace. Tenants may
// share such an output, so the scan's path is moved below the grant's prefix.
func (r *review) authorizeOutput(parsed *scanspec.Spec) {
	if parsed.SecretInScanNamespace {
		return // The tenant brings its own credentials.
	}

	entry := r.requireOutputAccess(parsed)
	r.requireEndpoint(parsed.Output)
	if entry != nil {
		r.restrictOutputPath(parsed.Output, entry)
	}
}

// requireOutputAccess returns the grant entry for the PVC or the credentials of the output, or nil.
func (r *review) requireOutputAccess(parsed *scanspec.Spec) *stocktake.GrantTo {
	destination := parsed.Output
	field := "output." + string(destination.Type)
	switch {
	case destination.Type == kusari.OutputPVC:
		return r.require(field+".claimName", r.inRelease(stocktake.GrantClaim, destination.Root))
	case destination.CloudIdentity:
		account := cmp.Or(parsed.Job.ServiceAccountName, r.IdentityAccount)
		return r.require(field+".useWorkloadIdentity", r.inRelease(stocktake.GrantServiceAccount, account))
	case destination.Vault != nil:
		return r.require("output.vault.role", r.inRelease(stocktake.GrantVaultRole, destination.Vault.Role))
	default:
		field += ".credentialsSecretName, without secretsFrom: ScanNamespace,"
		return r.require(field, r.inRelease(stocktake.GrantSecret, destination.Secret))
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

// restrictOutputPath rewrites the Decision's spec, so that the scan writes only where the grant entry allows.
func (r *review) restrictOutputPath(destination output.Destination, entry *stocktake.GrantTo) {
	prefix := strings.ReplaceAll(cmp.Or(entry.PathPrefix, namespacePlaceholder), namespacePlaceholder, r.tenant)
	prefix = strings.Trim(path.Clean("/"+prefix), "/")

	spec := &r.decision.Spec.Output
	switch destination.Type {
	case kusari.OutputPVC:
		spec.PVC.PathPrefix = moveBelow(prefix, destination.Prefix)
	case kusari.OutputS3:
		spec.S3.PathPrefix = moveBelow(prefix, destination.Prefix)
	case kusari.OutputOCI:
		// A path in the registry field becomes part of the repository, so that it cannot escape the prefix.
		host, repository, _ := strings.Cut(destination.Root, "/")
		spec.OCI.Registry = host
		if entry.PathPrefix != "" {
			spec.OCI.Repository = moveBelow(prefix, repository)
		} else {
			// The default prefix goes last, because a repository must start with a project that exists.
			spec.OCI.Repository = strings.TrimSuffix(repository, "/"+prefix) + "/" + prefix
		}
	default:
		r.denials = append(r.denials, "spec.output.type "+string(destination.Type)+" cannot be shared between tenants.")
	}
}

// moveBelow puts prefix in front of a clean path, unless the path already starts with it.
func moveBelow(prefix, requested string) string {
	if strings.HasPrefix(requested+"/", prefix+"/") {
		return requested
	}
	return path.Join(prefix, requested)
}
