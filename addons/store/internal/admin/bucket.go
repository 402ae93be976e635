package admin

import (
	"context"
	"net/url"
)

// Bucket is what Garage knows of one.
type Bucket struct {
	ID                         string
	GlobalAliases              []string
	Objects, Bytes             int64
	UnfinishedMultipartUploads int64
	Quotas                     Quotas
}

// Quotas are nil where there is no limit.
type Quotas struct {
	MaxSize    *int64 `json:"maxSize"`
	MaxObjects *int64 `json:"maxObjects"`
}

type alias struct {
	BucketID    string `json:"bucketId,omitempty"`
	GlobalAlias string `json:"globalAlias"`
}

// Bucket finds one by its ID.
func (c Client) Bucket(ctx context.Context, id string) (Bucket, error) {
	return get[Bucket](ctx, c, "GetBucketInfo", byID(id))
}

// BucketNamed finds one by an alias.
func (c Client) BucketNamed(ctx context.Context, name string) (Bucket, error) {
	return get[Bucket](ctx, c, "GetBucketInfo", url.Values{"globalAlias": {name}})
}

// CreateBucket fails with BucketAlreadyExists if the alias is in use.
func (c Client) CreateBucket(ctx context.Context, name string) (Bucket, error) {
	return post[Bucket](ctx, c, "CreateBucket", nil, alias{GlobalAlias: name})
}

// AddAlias gives a bucket another name.
func (c Client) AddAlias(ctx context.Context, id, name string) error {
	return send(ctx, c, "AddBucketAlias", nil, alias{BucketID: id, GlobalAlias: name})
}

// RemoveAlias takes a name away.
func (c Client) RemoveAlias(ctx context.Context, id, name string) error {
	return send(ctx, c, "RemoveBucketAlias", nil, alias{BucketID: id, GlobalAlias: name})
}

// SetQuotas replaces both.
func (c Client) SetQuotas(ctx context.Context, id string, quotas Quotas) error {
	return send(ctx, c, "UpdateBucket", byID(id), struct {
		Quotas Quotas `json:"quotas"`
	}{quotas})
}

// DeleteBucket fails with BucketNotEmpty if it holds an object.
func (c Client) DeleteBucket(ctx context.Context, id string) error {
	return send(ctx, c, "DeleteBucket", byID(id), nil)
}
