// Package vault is all that the injector asks of Vault.
package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"
	"github.com/spf13/pflag"

	"github.com/stocktake-k8s/stocktake/internal/kube/vaultref"
	"github.com/stocktake-k8s/stocktake/internal/runtime/redact"
)

// Options are the same in the webhook and in the plugin.
type Options struct {
	address, namespace        string
	authPath, role, tokenFile string
	tokenRole                 string
	tokenPeriod               time.Duration
	recordMount, recordPrefix string
}

// Register adds the flags.
func (o *Options) Register(flags *pflag.FlagSet) {
	flags.StringVar(&o.address, "vault-address", "", "Vault's `URL` (required)")
	flags.StringVar(&o.namespace, "vault-namespace", "", "a namespace of Vault Enterprise")
	flags.StringVar(&o.authPath, "vault-auth-path", "kubernetes", "where this cluster's Kubernetes auth method is, below auth/")
	flags.StringVar(&o.role, "vault-role", "stocktake-injector", "the role there that it logs in as")
	flags.StringVar(&o.tokenFile, "vault-token-file", "/var/run/secrets/kubernetes.io/serviceaccount/token", "the `file` with the ServiceAccount token that it logs in with")
	flags.StringVar(&o.tokenRole, "vault-token-role", "", "the token role of each credential's token; without one it needs sudo on auth/token/create-orphan")
	flags.DurationVar(&o.tokenPeriod, "vault-token-period", 24*time.Hour, "how long such a token lives without renewal, where there is no token role")
	flags.StringVar(&o.recordMount, "vault-record-mount", "vault-injector", "the KV version 2 engine in which leases are recorded")
	flags.StringVar(&o.recordPrefix, "vault-record-prefix", "stocktake", "the folder there, below the auth path, that only this installation uses")
}

// clean also checks them.
func (o *Options) clean() (err error) {
	if address, bad := url.Parse(o.address); bad != nil || address.Host == "" || address.User != nil || address.Scheme != "https" && address.Scheme != "http" {
		err = errors.New("--vault-address is not a URL without a login: write one such as https://vault.example:8200")
	}
	clean := func(flag string, value *string, as func(string) (string, error)) {
		cleaned, bad := as(*value)
		if bad != nil {
			err = errors.Join(err, fmt.Errorf("--vault-%s is %q: %w", flag, *value, bad))
		}
		*value = cleaned
	}
	clean("auth-path", &o.authPath, vaultref.Path)
	clean("record-mount", &o.recordMount, vaultref.Path)
	clean("record-prefix", &o.recordPrefix, vaultref.Path)
	if clean("role", &o.role, vaultref.Role); o.tokenRole != "" {
		clean("token-role", &o.tokenRole, vaultref.Role)
	}
	o.authPath = strings.TrimPrefix(o.authPath, "auth/")
	return err
}

// Client acts as the injector's own ServiceAccount.
type Client struct {
	options   Options
	anonymous *api.Client
	// session is taken from the channel, and put back, so that waiting for a login can be cut short.
	session chan session
}

// New sends no request.
func New(options Options) (*Client, error) {
	if err := options.clean(); err != nil {
		return nil, err
	}
	config := api.DefaultConfig()
	// Retries belong to kubelet and the work queue. A read of credentials that is sent twice makes two.
	config.Address, config.MaxRetries = options.address, 0
	anonymous, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	if anonymous.ClearToken(); options.namespace != "" {
		anonymous.SetNamespace(options.namespace)
	}
	c := &Client{options: options, anonymous: anonymous, session: make(chan session, 1)}
	c.session <- session{}
	return c, nil
}

func (c *Client) withToken(token string) (*api.Client, error) {
	client, err := c.anonymous.CloneWithHeaders()
	if err == nil {
		client.SetToken(token)
	}
	return client, err
}

func (c *Client) authPath(rest ...string) string {
	return path.Join("auth", c.options.authPath, path.Join(rest...))
}

// Error is a failed request, in one line.
type Error struct {
	doing string
	// status is zero if Vault did not answer.
	status int
	cause  string
}

func (e *Error) Error() string {
	if e.status == 0 {
		return fmt.Sprintf("%s: Vault did not answer: %s", e.doing, e.cause)
	}
	return fmt.Sprintf("%s: Vault answered %d: %s", e.doing, e.status, e.cause)
}

// explain wraps nothing: NRI takes a context's deadline, as an error, for a plugin that has hung.
func explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	e := &Error{doing: doing, cause: err.Error()}
	if answer, ok := errors.AsType[*api.ResponseError](err); ok {
		e.status, e.cause = answer.StatusCode, strings.Join(answer.Errors, "; ")
	}
	e.cause = redact.Text(e.cause, 400)
	return e
}

// answered says whether Vault refused with a status, and any of some words.
func answered(err error, status int, words ...string) bool {
	e, ok := errors.AsType[*Error](err)
	if !ok || e.status != status {
		return false
	}
	for _, word := range words {
		if strings.Contains(e.cause, word) {
			return true
		}
	}
	return len(words) == 0
}

// do runs a request as the injector, and again if its login has been revoked.
func (c *Client) do(ctx context.Context, doing string, request func(*api.Client) error) error {
	client, err := c.login(ctx, nil)
	if err != nil {
		return err
	}
	if err = explain(doing, request(client)); !answered(err, http.StatusForbidden) {
		return err
	}
	if _, own := client.Auth().Token().LookupSelfWithContext(ctx); !answered(explain("", own), http.StatusForbidden) {
		return fmt.Errorf("%w; check the policy of the role %s", err, c.options.role)
	}
	if client, err = c.login(ctx, client); err != nil {
		return err
	}
	return explain(doing, request(client))
}
