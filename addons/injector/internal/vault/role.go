package vault

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-secure-stdlib/strutil"
	"github.com/hashicorp/vault/api"
)

type authRole struct {
	Accounts   []string `json:"bound_service_account_names"`
	Namespaces []string `json:"bound_service_account_namespaces"`
	Selector   string   `json:"bound_service_account_namespace_selector"`
	Policies   []string `json:"token_policies"`
}

// Authorize returns nil only if the ServiceAccount could log in as the role itself, and would get the policy of that name.
func (c *Client) Authorize(ctx context.Context, role, namespace, account string) error {
	var answer *api.Secret
	path := c.authPath("role", role)
	if err := c.do(ctx, "reading "+path, func(client *api.Client) (err error) {
		answer, err = client.Logical().ReadWithContext(ctx, path)
		return err
	}); err != nil {
		return err
	} else if answer == nil {
		return fmt.Errorf("there is no role %s in Vault", path)
	}
	var found authRole
	if err := convert(answer.Data, &found); err != nil {
		return fmt.Errorf("reading %s: %w", path, err)
	}
	switch bound := strutil.StrListContainsGlob(found.Namespaces, namespace); {
	case !bound && found.Selector != "":
		return fmt.Errorf("the Vault role %s does not list the namespace %s, and its bound_service_account_namespace_selector is not supported", role, namespace)
	case !bound || !strutil.StrListContainsGlob(found.Accounts, account):
		return fmt.Errorf("the Vault role %s does not bind the ServiceAccount %s in the namespace %s", role, account, namespace)
	case !slices.Contains(found.Policies, strings.ToLower(role)):
		return fmt.Errorf("the Vault role %s lacks the policy of its own name among its token_policies", role)
	}
	return nil
}

// convert passes between the library's maps and structs.
func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}
