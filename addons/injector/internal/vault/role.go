package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/hashicorp/go-secure-stdlib/strutil"
	"github.com/hashicorp/vault/api"
)

// Subject is what a role must allow.
type Subject struct {
	Namespace      string
	ServiceAccount string
	// Addresses holds the IP addresses of the pod and of its node. Vault would see a login from the pod come from one of
	// them, depending on whether the node masquerades the pod's traffic.
	Addresses []string
	// AddressesPending skips the check of the role's CIDRs. A later check must have the addresses.
	AddressesPending bool
}

// deniedError is Vault's definite answer that a role does not allow a subject.
type deniedError struct{ error }

func denyf(format string, args ...any) error { return deniedError{fmt.Errorf(format, args...)} }

// IsDenied reports whether an error from Authorize says that the role is gone or does not allow the subject. Any other
// error means that the role could not be read.
func IsDenied(err error) bool {
	_, ok := errors.AsType[deniedError](err)
	return ok
}

// authRole is a role of Vault's Kubernetes auth method.
type authRole struct {
	ServiceAccounts   []string `json:"bound_service_account_names"`
	Namespaces        []string `json:"bound_service_account_namespaces"`
	NamespaceSelector string   `json:"bound_service_account_namespace_selector"`
	Policies          []string `json:"token_policies"`
	CIDRs             []string `json:"token_bound_cidrs"`
}

// Authorize returns nil only if the subject could log in to Vault as the role, and would then get the policy that has
// the same name as the role.
func (c *Client) Authorize(ctx context.Context, roleName string, subject Subject) error {
	path := c.authPath("role", roleName)
	var role *authRole
	err := c.do(ctx, "reading "+path, func(client *api.Client) (err error) {
		role, err = readAuthRole(ctx, client, path)
		return err
	})
	if err != nil {
		return err
	}
	if role == nil {
		return denyf("there is no role %s in Vault", path)
	}
	return role.authorize(roleName, subject)
}

// readAuthRole returns a nil role only if Vault itself says that there is none. It reads the raw response, because the
// library also takes the 404 of a proxy in front of Vault for a missing secret.
func readAuthRole(ctx context.Context, client *api.Client, path string) (*authRole, error) {
	ctx, cancel := context.WithTimeout(ctx, IssueTimeout)
	defer cancel()

	response, err := client.Logical().ReadRawWithContext(ctx, path)
	if response != nil {
		defer response.Body.Close()
	}
	if isNotFoundInVault(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	var body struct{ Data authRole }
	if err := response.DecodeJSON(&body); err != nil {
		return nil, err
	}
	if len(body.Data.ServiceAccounts) == 0 { // Vault stores no role without this field.
		return nil, errors.New("the response is not a role")
	}
	return &body.Data, nil
}

// isNotFoundInVault recognizes Vault's own 404, whose body is {"errors":[]}.
func isNotFoundInVault(err error) bool {
	response, ok := errors.AsType[*api.ResponseError](err)
	return ok && response.StatusCode == http.StatusNotFound && response.Errors != nil && len(response.Errors) == 0
}

func (r authRole) authorize(roleName string, subject Subject) error {
	bindsNamespace := strutil.StrListContainsGlob(r.Namespaces, subject.Namespace)
	bindsAccount := strutil.StrListContainsGlob(r.ServiceAccounts, subject.ServiceAccount)
	// A role keeps its policies as they were written, and Vault lowers their case at login.
	listsPolicy := strutil.StrListContainsCaseInsensitive(r.Policies, roleName)

	switch {
	case !bindsNamespace && r.NamespaceSelector != "":
		return denyf("the Vault role %s does not list the namespace %s, "+
			"and its bound_service_account_namespace_selector is not supported", roleName, subject.Namespace)
	case !bindsNamespace || !bindsAccount:
		return denyf("the Vault role %s does not bind the ServiceAccount %s in the namespace %s",
			roleName, subject.ServiceAccount, subject.Namespace)
	case !listsPolicy:
		return denyf("the Vault role %s must list a policy of the same name in its token_policies", roleName)
	case len(r.CIDRs) == 0 || subject.AddressesPending || slices.ContainsFunc(subject.Addresses, r.bindsAddress):
		return nil
	case len(subject.Addresses) == 0:
		return denyf("the Vault role %s has token_bound_cidrs, and the pod has no address yet; "+
			"legacy mode cannot use such a role", roleName)
	default:
		return denyf("the token_bound_cidrs of the Vault role %s contain no address of the pod or its node: %s",
			roleName, strings.Join(subject.Addresses, ", "))
	}
}

func (r authRole) bindsAddress(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && slices.ContainsFunc(r.CIDRs, func(cidr string) bool { return cidrContains(cidr, address) })
}

// cidrContains also accepts a bare address, which is how Vault returns a CIDR that holds only one.
func cidrContains(cidr string, address netip.Addr) bool {
	if prefix, err := netip.ParsePrefix(cidr); err == nil {
		return prefix.Contains(address)
	}
	single, err := netip.ParseAddr(cidr)
	return err == nil && single == address
}
