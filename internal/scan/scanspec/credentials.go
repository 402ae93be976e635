package scanspec

import (
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	kusari "github.com/stocktake-k8s/stocktake/pkg/api/kusari/v1alpha1"
)

// credentialSources holds the three ways in which an output can get its credentials.
type credentialSources struct {
	secretName       string
	workloadIdentity bool
	vault            bool
}

// parseSecretName checks that the output at outputField has exactly one source of credentials. It returns the
// name of the Secret, or "" if the source is not a Secret.
func parseSecretName(errs *fieldErrors, outputField string, sources credentialSources) string {
	field := outputField + ".credentialsSecretName"
	name := sources.secretName
	switch {
	case sources.workloadIdentity && sources.vault:
		errs.addf("spec.%s.useWorkloadIdentity and spec.output.vault are both set: remove one", outputField)
	case isBlank(name):
		if !sources.workloadIdentity && !sources.vault {
			errs.add(field, name,
				"the output needs credentials; give the name of a Secret, or set useWorkloadIdentity or output.vault")
		}
	case sources.workloadIdentity:
		errs.add(field, name, "useWorkloadIdentity is set too; remove one")
	case sources.vault:
		errs.add(field, name, "output.vault is set too; remove one")
	default:
		return parseName(errs, field, name, "Secret")
	}
	return ""
}

func parseVault(errs *fieldErrors, spec *kusari.VaultCredentials) *kusari.VaultCredentials {
	if spec == nil {
		return nil
	}

	role, err := vaultref.Role(spec.Role)
	if err != nil {
		errs.add("output.vault.role", spec.Role, err.Error())
	}
	path, err := vaultref.Path(spec.Path)
	if err != nil {
		errs.add("output.vault.path", spec.Path, err.Error())
	}
	return &kusari.VaultCredentials{Role: role, Path: path}
}

// OutputSecret names the Secret with the output's credentials. The Name is empty if the output uses no Secret.
func (s *Spec) OutputSecret(scan *kusari.NamespaceScan, releaseNamespace string) types.NamespacedName {
	if s.SecretInScanNamespace {
		return types.NamespacedName{Namespace: scan.Namespace, Name: s.Output.Secret}
	}
	return types.NamespacedName{Namespace: releaseNamespace, Name: s.Output.Secret}
}

// ConsumerSecret names the Secret for reading the SBOMs back. It differs from OutputSecret only for an output
// that uses Vault, because only Jobs get the credentials in Vault.
func (s *Spec) ConsumerSecret(scan *kusari.NamespaceScan, releaseNamespace string) types.NamespacedName {
	if s.Output.Vault != nil {
		name := strings.TrimSpace(scan.Spec.Output.ConsumerSecretName)
		return types.NamespacedName{Namespace: scan.Namespace, Name: name}
	}
	return s.OutputSecret(scan, releaseNamespace)
}
