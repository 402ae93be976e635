package admin

import (
	"context"
	"net/url"
	"time"
)

// Credentials are an S3 key's name, ID and secret.
type Credentials struct {
	Name            string `json:"name"`
	AccessKeyID     string `json:"accessKeyId"`
	SecretAccessKey string `json:"secretAccessKey"`
}

// Key is Garage's description of an S3 key.
type Key struct {
	Credentials
	// Expiration is zero if the key never expires.
	Expiration time.Time
	Expired    bool
	Buckets    []struct {
		ID          string
		Permissions Permissions
	}
}

// Permissions are what a key may do with one bucket.
type Permissions struct {
	Read  bool `json:"read"`
	Write bool `json:"write"`
	Owner bool `json:"owner"`
}

// Key returns the key with the given ID, including its secret, or fails with NoSuchKey.
func (c Client) Key(ctx context.Context, id string) (Key, error) {
	return get[Key](ctx, c, "GetKeyInfo", url.Values{"id": {id}, "showSecretKey": {"true"}})
}

// ImportKey fails with KeyAlreadyExists if the ID has ever been used, even by a key that is now deleted.
func (c Client) ImportKey(ctx context.Context, key Credentials) error {
	return send(ctx, c, "ImportKey", nil, key)
}

// SetExpiry sets when a key expires. The zero time means never.
func (c Client) SetExpiry(ctx context.Context, id string, at time.Time) (Key, error) {
	type request struct {
		Expiration   time.Time `json:"expiration,omitzero"`
		NeverExpires bool      `json:"neverExpires"`
	}
	return post[Key](ctx, c, "UpdateKey", byID(id), request{Expiration: at.UTC(), NeverExpires: at.IsZero()})
}

// DeleteKey revokes a key permanently.
func (c Client) DeleteKey(ctx context.Context, id string) error {
	return send(ctx, c, "DeleteKey", byID(id), nil)
}

type permissionRequest struct {
	AccessKeyID string      `json:"accessKeyId"`
	BucketID    string      `json:"bucketId"`
	Permissions Permissions `json:"permissions"`
}

// Allow grants the permissions that are true, and leaves the others unchanged.
func (c Client) Allow(ctx context.Context, keyID, bucketID string, permissions Permissions) error {
	request := permissionRequest{AccessKeyID: keyID, BucketID: bucketID, Permissions: permissions}
	return send(ctx, c, "AllowBucketKey", nil, request)
}

// Deny revokes the permissions that are true, and leaves the others unchanged.
func (c Client) Deny(ctx context.Context, keyID, bucketID string, permissions Permissions) error {
	request := permissionRequest{AccessKeyID: keyID, BucketID: bucketID, Permissions: permissions}
	return send(ctx, c, "DenyBucketKey", nil, request)
}
