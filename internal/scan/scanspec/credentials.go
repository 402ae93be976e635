package scanspec

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// parseSecret also checks that a store's credentials come from exactly one place.
func parseSecret(found *findings, block, text string, identity, vault bool) string {
	switch field := block + ".credentialsSecretName"; {
	case identity && vault:
		found.addf("spec.%s.useWorkloadIdentity and spec.output.vault are both set: remove one", block)
	case blank(text):
		if !identity && !vault {
			found.add(field, text, "the store needs credentials; give the name of a Secret, or set useWorkloadIdentity or output.vault")
		}
	case identity:
		found.add(field, text, "useWorkloadIdentity is set too; remove one")
	case vault:
		found.add(field, text, "output.vault is set too; remove one")
	default:
		return parseName(found, field, text, "Secret")
	}
	return ""
}

func parseVault(found *findings, spec *kusari.VaultCredentials) *kusari.VaultCredentials {
	if spec == nil {
		return nil
	}
	role, err := vaultref.Role(spec.Role)
	if err != nil {
		found.add("output.vault.role", spec.Role, err.Error())
	}
	path, err := vaultref.Path(spec.Path)
	if err != nil {
		found.add("output.vault.path", spec.Path, err.Error())
	}
	return &kusari.VaultCredentials{Role: role, Path: path}
}

// OutputSecret names the Secret of the scan's output. It has no name if the output needs none.
func (p *Plan) OutputSecret(scan *kusari.NamespaceScan, installation string) types.NamespacedName {
	if p.SecretInScanNamespace {
		installation = scan.Namespace
	}
	return types.NamespacedName{Namespace: installation, Name: p.Output.Secret}
}

// ConsumerSecret is SecretOf for reading the SBOMs back. Only a Job gets what is in Vault.
func (p *Plan) ConsumerSecret(scan *kusari.NamespaceScan, installation string) types.NamespacedName {
	if p.Output.Vault != nil {
		return types.NamespacedName{Namespace: scan.Namespace, Name: strings.TrimSpace(scan.Spec.Output.ConsumerSecretName)}
	}
	return p.OutputSecret(scan, installation)
}
