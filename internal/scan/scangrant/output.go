package scangrant

import (
	"cmp"
	"path"
	"strings"

	"github.com/stocktake-k8s/stocktake/internal/scan/scanspec"
	"github.com/stocktake-k8s/stocktake/internal/storage/output"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

// namespacePlaceholder stands for the scan's namespace in a grant's pathPrefix.
const namespacePlaceholder = "{namespace}"

// OutputAccess returns the PVC or the credentials in the release namespace that an output uses, and the spec field
// that asks for them. identityAccount is the default ServiceAccount for workload identity.
func OutputAccess(parsed *scanspec.Spec, releaseNamespace, identityAccount string) (field string, wanted Resource) {
	inRelease := func(kind stocktake.GrantKind, name string) Resource {
		return Resource{Namespace: releaseNamespace, Kind: kind, Name: name}
	}

	destination := parsed.Output
	field = "output." + string(destination.Type)
	switch {
	case destination.Type == kusari.OutputPVC:
		return field + ".claimName", inRelease(stocktake.GrantClaim, destination.Root)
	case destination.CloudIdentity:
		account := cmp.Or(parsed.Job.ServiceAccountName, identityAccount)
		return field + ".useWorkloadIdentity", inRelease(stocktake.GrantServiceAccount, account)
	case destination.Vault != nil:
		return "output.vault.role", inRelease(stocktake.GrantVaultRole, destination.Vault.Role)
	default:
		field += ".credentialsSecretName, without secretsFrom: ScanNamespace,"
		return field, inRelease(stocktake.GrantSecret, destination.Secret)
	}
}

// Confine rewrites spec, which parses to destination, so that the tenant writes only where the grant entry allows. It
// returns false if tenants cannot share that type of output.
func Confine(spec *kusari.Output, destination output.Destination, entry *stocktake.GrantTo, tenant string) bool {
	prefix := strings.ReplaceAll(cmp.Or(entry.PathPrefix, namespacePlaceholder), namespacePlaceholder, tenant)
	prefix = strings.Trim(path.Clean("/"+prefix), "/")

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
		return false
	}
	return true
}

// moveBelow puts prefix in front of a clean path, unless the path already starts with it.
func moveBelow(prefix, requested string) string {
	if strings.HasPrefix(requested+"/", prefix+"/") {
		return requested
	}
	return path.Join(prefix, requested)
}

// OutputNeedsGrant reports whether a tenant needs a ScanGrant for its output. It needs none if it brings its own
// credentials, or for the built-in store, where no Job can replace or read another's SBOM.
func OutputNeedsGrant(parsed *scanspec.Spec) bool {
	return !parsed.SecretInScanNamespace && parsed.Output.Type != kusari.OutputCatalog
}
