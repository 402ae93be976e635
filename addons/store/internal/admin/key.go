package admin

import (
	"context"
	"net/url"
	"time"
)

// Credentials are a key's name and secrets.
type Credentials struct {
	Name            string `json:"name"`
	AccessKeyID     string `json:"accessKeyId"`
	SecretAccessKey string `json:"secretAccessKey"`
}

// Key is what Garage knows of one.
type Key struct {
	Credentials
	// Expiration is zero for never.
	Expiration time.Time
	Expired    bool
	Buckets    []struct {
		ID          string
		Permissions Rights
	}
}

// Rights are a key's to one bucket.
type Rights struct {
	Read  bool `json:"read"`
	Write bool `json:"write"`
	Owner bool `json:"owner"`
}

// Key finds one, with its secret.
func (c Client) Key(ctx context.Context, id string) (Key, error) {
	return get[Key](ctx, c, "GetKeyInfo", url.Values{"id": {id}, "showSecretKey": {"true"}})
}

// ImportKey fails with KeyAlreadyExists if the ID has ever been used.
func (c Client) ImportKey(ctx context.Context, key Credentials) error {
	return send(ctx, c, "ImportKey", nil, key)
}

// SetExpiry takes the zero time for never.
func (c Client) SetExpiry(ctx context.Context, id string, at time.Time) (Key, error) {
	return post[Key](ctx, c, "UpdateKey", byID(id), struct {
		Expiration   time.Time `json:"expiration,omitzero"`
		NeverExpires bool      `json:"neverExpires"`
	}{at.UTC(), at.IsZero()})
}

// DeleteKey revokes one for good.
func (c Client) DeleteKey(ctx context.Context, id string) error {
	return send(ctx, c, "DeleteKey", byID(id), nil)
}

type permission struct {
	AccessKeyID string `json:"accessKeyId"`
	BucketID    string `json:"bucketId"`
	Permissions Rights `json:"permissions"`
}

// Allow gives the rights that are set, and leaves the others.
func (c Client) Allow(ctx context.Context, key, bucket string, rights Rights) error {
	return send(ctx, c, "AllowBucketKey", nil, permission{key, bucket, rights})
}

// Deny takes the rights that are set, and leaves the others.
func (c Client) Deny(ctx context.Context, key, bucket string, rights Rights) error {
	return send(ctx, c, "DenyBucketKey", nil, permission{key, bucket, rights})
}

// Token is an admin token. Garage gives its secret only as it makes it.
type Token struct{ ID, Name, SecretToken string }

// Tokens lists them.
func (c Client) Tokens(ctx context.Context) ([]Token, error) {
	return get[[]Token](ctx, c, "ListAdminTokens", nil)
}

// CreateToken makes one with every right, which never expires.
func (c Client) CreateToken(ctx context.Context, name string) (Token, error) {
	return post[Token](ctx, c, "CreateAdminToken", nil, struct {
		Name  string   `json:"name"`
		Scope []string `json:"scope"`
	}{name, []string{"*"}})
}

// DeleteToken revokes one.
func (c Client) DeleteToken(ctx context.Context, id string) error {
	return send(ctx, c, "DeleteAdminToken", byID(id), nil)
}
