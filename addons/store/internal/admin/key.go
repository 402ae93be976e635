package admin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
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
	// Created is zero for a key that Garage 1 created.
	Created     time.Time
	Permissions GlobalPermissions
	Buckets     []struct {
		ID          string
		Permissions Permissions
	}
}

// Fingerprint is the same for a key on all nodes of a Garage, and differs for a copy in another Garage.
func (k Key) Fingerprint() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, k.AccessKeyID, k.SecretAccessKey, k.Created.UnixMilli())))
}

// HasSecret reports whether secret is the key's secret access key.
func (k Key) HasSecret(secret string) bool {
	return subtle.ConstantTimeCompare([]byte(k.SecretAccessKey), []byte(secret)) == 1
}

// GlobalPermissions are what a key may do outside of its buckets.
type GlobalPermissions struct {
	CreateBucket bool `json:"createBucket"`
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

// EnsureKey returns the key with the credentials' ID, and imports them first if there is none. It fails with
// NoSuchKey if Garage has deleted that key.
func (c Client) EnsureKey(ctx context.Context, credentials Credentials) (Key, error) {
	key, err := c.Key(ctx, credentials.AccessKeyID)
	if !HasCode(err, NoSuchKey) {
		return key, err
	}

	err = send(ctx, c, "ImportKey", nil, credentials)
	if err != nil && !HasCode(err, KeyAlreadyExists) {
		return Key{}, err
	}
	return c.Key(ctx, credentials.AccessKeyID)
}

// RenameKey sets the name that Garage shows for a key.
func (c Client) RenameKey(ctx context.Context, id, name string) error {
	type request struct {
		Name string `json:"name"`
	}
	return send(ctx, c, "UpdateKey", byID(id), request{Name: name})
}

// SetCreateBucket sets whether a key may create buckets.
func (c Client) SetCreateBucket(ctx context.Context, id string, allowed bool) error {
	type request struct {
		Allow GlobalPermissions `json:"allow"`
		Deny  GlobalPermissions `json:"deny"`
	}
	return send(ctx, c, "UpdateKey", byID(id), request{
		Allow: GlobalPermissions{CreateBucket: allowed},
		Deny:  GlobalPermissions{CreateBucket: !allowed},
	})
}

// SetExpiry sets when a key expires. The zero time means never.
func (c Client) SetExpiry(ctx context.Context, id string, at time.Time) (Key, error) {
	type request struct {
		Expiration   time.Time `json:"expiration,omitzero"`
		NeverExpires bool      `json:"neverExpires"`
	}
	return post[Key](ctx, c, "UpdateKey", byID(id), request{Expiration: at.UTC(), NeverExpires: at.IsZero()})
}

// DeleteKey revokes a key permanently, if Garage has it. Garage never accepts its ID again.
func (c Client) DeleteKey(ctx context.Context, id string) error {
	err := send(ctx, c, "DeleteKey", byID(id), nil)
	if HasCode(err, NoSuchKey) {
		return nil
	}
	return err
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
