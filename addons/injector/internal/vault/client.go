// Package vault holds all of the injector's requests to Vault.
package vault

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"path"
	"time"

	"github.com/hashicorp/vault/api"
)

// Client logs in to Vault with the ServiceAccount token of the process.
type Client struct {
	options Options
	// anonymous has no token. It is used to log in, and is cloned for each token.
	anonymous *api.Client
	// session holds the current session, and also acts as its lock. Unlike a mutex, a channel lets a caller stop
	// waiting for another caller's login when its context is done.
	session chan session
}

// New validates the options and returns a client. It does not contact Vault.
func New(options Options) (*Client, error) {
	if err := options.normalize(); err != nil {
		return nil, err
	}

	config := api.DefaultConfig()
	config.Address = options.address
	// Retrying a read of dynamic credentials could issue them twice. The kubelet and the work queue retry instead.
	config.MaxRetries = 0
	anonymous, err := api.NewClient(config)
	if err != nil {
		return nil, err
	}
	anonymous.ClearToken()
	if options.namespace != "" {
		anonymous.SetNamespace(options.namespace)
	}

	c := &Client{options: options, anonymous: anonymous, session: make(chan session, 1)}
	c.session <- session{}
	return c, nil
}

// do sends a request with the injector's token. If that token has been revoked, it logs in again and retries once.
// operation describes the request in errors.
func (c *Client) do(ctx context.Context, operation string, request func(*api.Client) error) error {
	client, err := c.login(ctx, nil)
	if err != nil {
		return err
	}
	err = newRequestError(operation, request(client))
	if !hasStatus(err, http.StatusForbidden) {
		return err
	}

	// Vault returns 403 both for a revoked token and for a path that the policy denies.
	if !isTokenRevoked(ctx, client) {
		return fmt.Errorf("%w; check the policy of the role %s", err, c.options.ownRole())
	}
	client, err = c.login(ctx, client)
	if err != nil {
		return err
	}
	return newRequestError(operation, request(client))
}

func isTokenRevoked(ctx context.Context, client *api.Client) bool {
	_, err := client.Auth().Token().LookupSelfWithContext(ctx)
	return hasStatus(newRequestError("looking up the injector's token", err), http.StatusForbidden)
}

func (c *Client) withToken(token string) (*api.Client, error) {
	client, err := c.anonymous.CloneWithHeaders()
	if err != nil {
		return nil, err
	}
	client.SetToken(token)
	return client, nil
}

// authPath returns a path under the mount of the Kubernetes auth method.
func (c *Client) authPath(segments ...string) string {
	return path.Join("auth", c.options.authPath, path.Join(segments...))
}

// convertJSON converts between structs and the untyped maps of the Vault library.
func convertJSON(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, to)
}

func seconds(count int) time.Duration { return time.Duration(count) * time.Second }
