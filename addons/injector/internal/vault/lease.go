package vault

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/vault/api"
)

// TTL holds the time that a credential's lease and token have left.
type TTL struct {
	Lease time.Duration
	Token time.Duration
}

// Renew renews the record's token, and its lease if that is renewable. It returns ErrExpired if either has ended.
func (c *Client) Renew(ctx context.Context, record *LeaseRecord) (TTL, error) {
	token, err := c.renewToken(ctx, record.TokenAccessor)
	if err != nil {
		return TTL{}, err
	}
	leaseTTL, err := c.renewLease(ctx, record)
	if err != nil {
		return TTL{}, err
	}
	return TTL{Lease: leaseTTL, Token: seconds(token.LeaseDuration)}, nil
}

// RoleOf returns the role under which a record's credential was issued, which is the name of its token's policy. It
// renews the token to learn that, because a lookup would need another permission. It returns ErrExpired if the token
// has ended.
func (c *Client) RoleOf(ctx context.Context, record *LeaseRecord) (string, error) {
	token, err := c.renewToken(ctx, record.TokenAccessor)
	if err != nil {
		return "", err
	}
	policies := slices.DeleteFunc(token.Policies, func(policy string) bool { return policy == "default" })
	if len(policies) != 1 {
		return "", fmt.Errorf("the token for %s has the policies %q, and should have one", record.Path, policies)
	}
	return policies[0], nil
}

func (c *Client) renewToken(ctx context.Context, accessor string) (*api.SecretAuth, error) {
	var response *api.Secret
	err := c.do(ctx, "renewing a token", func(client *api.Client) (err error) {
		response, err = client.Auth().Token().RenewAccessorWithContext(ctx, accessor, 0)
		return err
	})
	if err != nil {
		return nil, translateExpired(err)
	}
	if response == nil || response.Auth == nil {
		return nil, errors.New("renewing a token: the response has no token")
	}
	return response.Auth, nil
}

func (c *Client) renewLease(ctx context.Context, record *LeaseRecord) (time.Duration, error) {
	if !record.Lease.Renewable {
		return c.LeaseTTL(ctx, record.Lease.ID)
	}

	var ttl time.Duration
	err := c.do(ctx, "renewing a lease of "+record.Path, func(client *api.Client) error {
		response, err := client.Sys().RenewWithContext(ctx, record.Lease.ID, record.Lease.Seconds)
		if response != nil {
			ttl = seconds(response.LeaseDuration)
		}
		return err
	})
	return ttl, translateExpired(err)
}

// LeaseTTL returns the time that a lease has left, or ErrExpired if the lease has ended.
func (c *Client) LeaseTTL(ctx context.Context, leaseID string) (time.Duration, error) {
	var ttlSeconds int
	err := c.do(ctx, "looking up a lease", func(client *api.Client) error {
		response, err := client.Sys().LookupWithContext(ctx, leaseID)
		if err != nil || response == nil {
			return err
		}
		return convertJSON(response.Data["ttl"], &ttlSeconds)
	})
	if err != nil {
		return 0, translateExpired(err)
	}
	if ttlSeconds <= 0 {
		return 0, ErrExpired
	}
	return seconds(ttlSeconds), nil
}

// Revoke revokes the record's lease and token, and deletes the record only after both are gone. It is idempotent.
func (c *Client) Revoke(ctx context.Context, record *LeaseRecord) error {
	// Revoking the token would also revoke the lease, but in the background, where Vault gives up after a few retries.
	if record.Lease != nil {
		err := c.do(ctx, "revoking a lease of "+record.Path, func(client *api.Client) error {
			return client.Sys().RevokeWithContext(ctx, record.Lease.ID)
		})
		if err != nil {
			return err
		}
	}

	if err := c.revokeToken(ctx, record.TokenAccessor); err != nil {
		return err
	}
	return c.deleteRecord(ctx, record.RecordKey)
}

func (c *Client) revokeToken(ctx context.Context, accessor string) error {
	err := c.do(ctx, "revoking a token", func(client *api.Client) error {
		return client.Auth().Token().RevokeAccessorWithContext(ctx, accessor)
	})
	if errors.Is(translateExpired(err), ErrExpired) {
		return nil
	}
	return err
}
