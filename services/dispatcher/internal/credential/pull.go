package credential

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/stocktake-k8s/stocktake/internal/bus/statemsg"
	"github.com/stocktake-k8s/stocktake/internal/job/report"
	"github.com/stocktake-k8s/stocktake/internal/registry/keyring"
	stocktake "github.com/stocktake-k8s/stocktake/pkg/api/stocktake/v1alpha1"
)

const (
	// maxCredentialBytes keeps a Job's Secret well within the API server's size limit.
	maxCredentialBytes = 256 << 10
	maxWarnings        = 3
)

// ForImage returns the credentials that apply to the repositories, in the order to try them: from the pods'
// pull secrets, from their ServiceAccounts' pull secrets, and from the fallback pull secrets.
// Like kubelet, it skips a pull secret that it cannot use. The warnings say what was skipped.
func (r *Reader) ForImage(
	ctx context.Context, pull stocktake.Pull, grants *statemsg.Grants, repositories []string,
) (credentials keyring.Keyring, warnings []string, err error) {
	names, unreadAccounts, err := r.pullSecretNames(ctx, pull, grants)
	if err != nil {
		return nil, nil, err
	}

	var matching keyring.Keyring
	for _, name := range names {
		entries, skipReason, err := r.readPullSecret(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		if skipReason != "" && len(warnings) < maxWarnings {
			warnings = append(warnings, fmt.Sprintf("the pull secret %s was not used: %s", name, skipReason))
		}
		matching = append(matching, entries.For(repositories...)...)
	}
	credentials = uniqueWithinLimit(matching)

	switch {
	case len(credentials) > 0 || len(warnings) > 0:
		return credentials, warnings, nil
	case len(unreadAccounts) > 0:
		return nil, []string{fmt.Sprintf("the ServiceAccount %s was not read: %v", unreadAccounts[0], ErrNotAllowed)}, nil
	case len(names) > 0:
		return nil, []string{"no pull secret has credentials for the image"}, nil
	}
	return nil, nil, nil
}

// readPullSecret returns the entries of the pull secret namespace/name, or the reason to skip it.
// An error means that the API server gave no definite answer.
func (r *Reader) readPullSecret(
	ctx context.Context, qualifiedName string,
) (entries keyring.Keyring, skipReason string, err error) {
	namespace, name, _ := strings.Cut(qualifiedName, "/")
	secret, err := r.Secret(ctx, namespace, name)
	switch {
	case apierrors.IsNotFound(err):
		return nil, "it does not exist", nil
	case apierrors.IsForbidden(err):
		return nil, "the dispatcher may not read it", nil
	case errors.Is(err, ErrNotAllowed):
		return nil, ErrNotAllowed.Error(), nil
	case err != nil:
		return nil, "", fmt.Errorf("reading the pull secret %s: %w", qualifiedName, err)
	}

	entries, parseErr := keyring.FromSecret(secret.Data)
	if parseErr != nil {
		skipReason = parseErr.Error()
	}
	for i := range entries {
		entries[i].Namespaces = namespace
	}
	return entries, skipReason, nil
}

// uniqueWithinLimit merges duplicates, and drops any entry that would take the total over maxCredentialBytes.
func uniqueWithinLimit(entries keyring.Keyring) keyring.Keyring {
	var kept keyring.Keyring
	total := 0
	for _, entry := range entries {
		size := len(fmt.Sprint(entry))
		i := slices.IndexFunc(kept, func(other keyring.Credential) bool {
			other.Namespaces = entry.Namespaces
			return other == entry
		})
		switch {
		case i >= 0:
			kept[i].Namespaces = addNamespace(kept[i].Namespaces, entry.Namespaces)
		case total+size <= maxCredentialBytes:
			kept = append(kept, entry)
			total += size
		}
	}
	return kept
}

// addNamespace adds a namespace to a credential's list, unless the list would no longer fit in a Job's report.
func addNamespace(list, namespace string) string {
	longer := list + " " + namespace
	if len(longer) > report.MaxPulledWithLength || slices.Contains(strings.Fields(list), namespace) {
		return list
	}
	return longer
}

// pullSecretNames lists the pull secrets to try, as namespace/name. It also lists the ServiceAccounts that
// it did not read because Settings.Namespaces does not allow their namespace.
func (r *Reader) pullSecretNames(
	ctx context.Context, pull stocktake.Pull, grants *statemsg.Grants,
) (names, unreadAccounts []string, err error) {
	names = slices.Clone(pull.Secrets)

	for _, qualifiedName := range pull.ServiceAccounts {
		namespace, name, _ := strings.Cut(qualifiedName, "/")
		account, err := r.serviceAccount(ctx, namespace, name)
		switch {
		case err == nil:
			for _, secret := range account.ImagePullSecrets {
				names = appendSecretName(names, namespace, secret.Name)
			}
		case errors.Is(err, ErrNotAllowed):
			unreadAccounts = append(unreadAccounts, qualifiedName)
		case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
			return nil, nil, fmt.Errorf("reading the ServiceAccount %s: %w", qualifiedName, err)
		}
	}

	for _, name := range r.settings.FallbackPullSecrets {
		if grants == nil || slices.Contains(grants.FallbackPullSecrets, name) {
			names = appendSecretName(names, r.releaseNamespace, name)
		}
	}
	return names, unreadAccounts, nil
}

// appendSecretName ignores a duplicate, and a name that no Secret could have.
func appendSecretName(names []string, namespace, name string) []string {
	qualifiedName := namespace + "/" + name
	if len(validation.IsDNS1123Subdomain(name)) > 0 || slices.Contains(names, qualifiedName) {
		return names
	}
	return append(names, qualifiedName)
}
