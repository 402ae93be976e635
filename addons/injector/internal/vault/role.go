package vault

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-secure-stdlib/strutil"
	"github.com/hashicorp/vault/api"
)

// authRole is a role of Vault's Kubernetes auth method.
type authRole struct {
	ServiceAccounts   []string `json:"bound_service_account_names"`
	Namespaces        []string `json:"bound_service_account_namespaces"`
	NamespaceSelector string   `json:"bound_service_account_namespace_selector"`
	Policies          []string `json:"token_policies"`
}

// Authorize returns nil only if the ServiceAccount could log in to Vault as the role, and would then get the policy
// that has the same name as the role.
func (c *Client) Authorize(ctx context.Context, roleName, namespace, serviceAccount string) error {
	role, err := c.readAuthRole(ctx, roleName)
	if err != nil {
		return err
	}
	return role.authorize(roleName, namespace, serviceAccount)
}

func (c *Client) readAuthRole(ctx context.Context, name string) (authRole, error) {
	path := c.authPath("role", name)
	var response *api.Secret
	err := c.do(ctx, "reading "+path, func(client *api.Client) (err error) {
		response, err = client.Logical().ReadWithContext(ctx, path)
		return err
	})
	if err != nil {
		return authRole{}, err
	}
	if response == nil {
		return authRole{}, fmt.Errorf("there is no role %s in Vault", path)
	}

	var role authRole
	if err := convertJSON(response.Data, &role); err != nil {
		return authRole{}, fmt.Errorf("reading %s: %w", path, err)
	}
	return role, nil
}

func (r authRole) authorize(roleName, namespace, serviceAccount string) error {
	bindsNamespace := strutil.StrListContainsGlob(r.Namespaces, namespace)
	bindsAccount := strutil.StrListContainsGlob(r.ServiceAccounts, serviceAccount)

	switch {
	case !bindsNamespace && r.NamespaceSelector != "":
		return fmt.Errorf("the Vault role %s does not list the namespace %s, "+
			"and its bound_service_account_namespace_selector is not supported", roleName, namespace)
	case !bindsNamespace || !bindsAccount:
		return fmt.Errorf("the Vault role %s does not bind the ServiceAccount %s in the namespace %s",
			roleName, serviceAccount, namespace)
	case !slices.Contains(r.Policies, strings.ToLower(roleName)):
		return fmt.Errorf("the Vault role %s must list a policy of the same name in its token_policies", roleName)
	default:
		return nil
	}
}
