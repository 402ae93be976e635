package vault

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/vault/api"
)

// session is a login. It is replaced when a third of its life is left, so a process has at most two.
type session struct {
	client *api.Client
	// until is zero for a token that never expires.
	until time.Time
}

// login returns the current session's client, unless that is the one that was revoked.
func (c *Client) login(ctx context.Context, revoked *api.Client) (*api.Client, error) {
	doing := "logging in as the role " + c.options.role
	var current session
	select {
	case current = <-c.session:
		defer func() { c.session <- current }()
	case <-ctx.Done():
		return nil, explain(doing, ctx.Err())
	}
	if current.client != nil && current.client != revoked && (current.until.IsZero() || time.Now().Before(current.until)) {
		return current.client, nil
	}
	jwt, err := os.ReadFile(c.options.tokenFile) // kubelet replaces it
	if err != nil {
		return nil, fmt.Errorf("%s: %w", doing, err)
	}
	answer, err := c.anonymous.Logical().WriteWithContext(ctx, c.authPath("login"), map[string]any{"role": c.options.role, "jwt": strings.TrimSpace(string(jwt))})
	if err == nil && (answer == nil || answer.Auth == nil) {
		err = errors.New("its reply has no token")
	}
	if err != nil {
		return nil, explain(doing, err)
	}
	client, err := c.withToken(answer.Auth.ClientToken)
	if current = (session{client: client}); answer.Auth.LeaseDuration > 0 {
		current.until = time.Now().Add(seconds(answer.Auth.LeaseDuration) * 2 / 3)
	}
	return client, err
}

// Logout revokes the login, if Vault answers soon. Credentials outlive it, since their tokens are orphans.
func (c *Client) Logout() {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	select {
	case current := <-c.session:
		if c.session <- (session{}); current.client != nil {
			_ = current.client.Auth().Token().RevokeSelfWithContext(ctx, "") // or it expires
		}
	case <-ctx.Done():
	}
}

func seconds(count int) time.Duration { return time.Duration(count) * time.Second }
