package vault

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/hashicorp/vault/api"
)

// ErrGone says that a lease or its token has expired, or been revoked.
var ErrGone = errors.New("it has expired or been revoked")

// gone turns Vault's ways of saying so into ErrGone.
func gone(err error) error {
	if answered(err, http.StatusBadRequest, "lease not found", "lease expired", "invalid lease", "invalid accessor", "token not found") {
		return ErrGone
	}
	return err
}

// Life is how long a credential and its token have left.
type Life struct{ Lease, Token time.Duration }

// Renew extends a record's token, and its lease if that can be.
func (c *Client) Renew(ctx context.Context, record *Record) (life Life, err error) {
	err = gone(c.do(ctx, "renewing a token", func(client *api.Client) error {
		answer, err := client.Auth().Token().RenewAccessorWithContext(ctx, record.Accessor, 0)
		if err == nil {
			life.Token, err = answer.TokenTTL()
		}
		return err
	}))
	if err != nil {
		return life, err
	} else if !record.Lease.Renewable {
		life.Lease, err = c.Left(ctx, record.Lease.ID)
		return life, err
	}
	err = gone(c.do(ctx, "renewing a lease of "+record.Path, func(client *api.Client) error {
		answer, err := client.Sys().RenewWithContext(ctx, record.Lease.ID, record.Lease.Seconds)
		if answer != nil {
			life.Lease = seconds(answer.LeaseDuration)
		}
		return err
	}))
	return life, err
}

// Left returns how long a lease has, or ErrGone.
func (c *Client) Left(ctx context.Context, leaseID string) (time.Duration, error) {
	var left int
	err := gone(c.do(ctx, "looking up a lease", func(client *api.Client) error {
		answer, err := client.Sys().LookupWithContext(ctx, leaseID)
		if err != nil || answer == nil {
			return err
		}
		return convert(answer.Data["ttl"], &left)
	}))
	if err == nil && left <= 0 {
		err = ErrGone
	}
	return seconds(left), err
}

// Revoke ends a credential, and only then removes its record. It can be repeated.
func (c *Client) Revoke(ctx context.Context, record *Record) error {
	// Revoking only the token would leave this to Vault's own retries, which give up.
	if record.Lease != nil {
		if err := c.do(ctx, "revoking a lease of "+record.Path, func(client *api.Client) error {
			return client.Sys().RevokeWithContext(ctx, record.Lease.ID)
		}); err != nil {
			return err
		}
	}
	if err := c.revokeToken(ctx, record.Accessor); err != nil {
		return err
	}
	return c.forget(ctx, record.Key)
}

func (c *Client) revokeToken(ctx context.Context, accessor string) error {
	err := c.do(ctx, "revoking a token", func(client *api.Client) error { return client.Auth().Token().RevokeAccessorWithContext(ctx, accessor) })
	if errors.Is(gone(err), ErrGone) {
		return nil
	}
	return err
}
