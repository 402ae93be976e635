package vault

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const logoutTimeout = 3 * time.Second

// session holds the injector's Vault token. It is replaced after two thirds of the token's TTL, so a process never
// has more than two valid tokens.
type session struct {
	// client is nil before the first login.
	client *api.Client
	// replaceAt is zero for a token that never expires.
	replaceAt time.Time
}

func (s session) isFresh() bool {
	return s.client != nil && (s.replaceAt.IsZero() || time.Now().Before(s.replaceAt))
}

// login returns a client with the injector's token, and logs in first if necessary. revoked is a client whose token
// is known to be revoked, or nil.
func (c *Client) login(ctx context.Context, revoked *api.Client) (*api.Client, error) {
	var current session
	select {
	case current = <-c.session:
		defer func() { c.session <- current }()
	case <-ctx.Done():
		return nil, newRequestError("logging in", ctx.Err())
	}
	if current.isFresh() && current.client != revoked {
		return current.client, nil
	}

	replacement, err := c.newSession(ctx)
	if err != nil {
		return nil, err
	}
	current = replacement
	return current.client, nil
}

// newSession logs in as the role of the process. If Vault has no role for the node plugin, the plugin uses the
// injector's role. That grants nothing new, because Vault decides which ServiceAccounts the role accepts.
func (c *Client) newSession(ctx context.Context) (session, error) {
	s, err := c.loginAs(ctx, c.options.ownRole())
	if !c.options.NodePlugin || !isUnknownRole(err) {
		return s, err
	}

	s, sharedErr := c.loginAs(ctx, c.options.role)
	if sharedErr != nil {
		return session{}, fmt.Errorf("%w; %w", err, sharedErr)
	}
	log.FromContext(ctx).Info("Vault has no role for the node plugin, so every node has the injector's permissions; "+
		"run examples/injector/vault.sh again", "role", c.options.ownRole())
	return s, nil
}

func (c *Client) loginAs(ctx context.Context, role string) (session, error) {
	operation := "logging in as the role " + role
	jwt, err := os.ReadFile(c.options.tokenFile) // The kubelet rotates this file, so it is read for every login.
	if err != nil {
		return session{}, fmt.Errorf("%s: %w", operation, err)
	}

	request := map[string]any{"role": role, "jwt": strings.TrimSpace(string(jwt))}
	response, err := c.anonymous.Logical().WriteWithContext(ctx, c.authPath("login"), request)
	if err != nil {
		return session{}, newRequestError(operation, err)
	}
	if response == nil || response.Auth == nil {
		return session{}, newRequestError(operation, errors.New("the response has no token"))
	}

	client, err := c.withToken(response.Auth.ClientToken)
	if err != nil {
		return session{}, err
	}
	s := session{client: client}
	if ttl := seconds(response.Auth.LeaseDuration); ttl > 0 {
		s.replaceAt = time.Now().Add(ttl * 2 / 3)
	}
	return s, nil
}

// Logout revokes the injector's token, and gives up if Vault is slow. Issued credentials stay valid, because their
// tokens are orphans.
func (c *Client) Logout() {
	ctx, cancel := context.WithTimeout(context.Background(), logoutTimeout)
	defer cancel()

	select {
	case current := <-c.session:
		c.session <- session{}
		if current.client != nil {
			_ = current.client.Auth().Token().RevokeSelfWithContext(ctx, "") // If this fails, the token expires later.
		}
	case <-ctx.Done():
	}
}
