package admin

import (
	"context"
	"net/url"
)

// Bucket is Garage's description of a bucket.
type Bucket struct {
	ID                         string
	GlobalAliases              []string
	Objects                    int64
	Bytes                      int64
	UnfinishedMultipartUploads int64
	Quotas                     Quotas
	// WebsiteConfig is zero if the bucket is not served as a website.
	WebsiteConfig Website
}

// Website names the objects that a website serves for a directory and for a missing path.
type Website struct {
	IndexDocument string `json:"indexDocument,omitempty"`
	ErrorDocument string `json:"errorDocument,omitempty"`
}

// Quotas are a bucket's limits. A nil field means no limit.
type Quotas struct {
	MaxSize    *int64 `json:"maxSize"`
	MaxObjects *int64 `json:"maxObjects"`
}

type aliasRequest struct {
	BucketID    string `json:"bucketId,omitempty"`
	GlobalAlias string `json:"globalAlias"`
}

// Buckets lists all buckets. Only their IDs and aliases are set.
func (c Client) Buckets(ctx context.Context) ([]Bucket, error) {
	return get[[]Bucket](ctx, c, "ListBuckets", nil)
}

// BucketByID returns the bucket with the given ID, or fails with NoSuchBucket.
func (c Client) BucketByID(ctx context.Context, id string) (Bucket, error) {
	return get[Bucket](ctx, c, "GetBucketInfo", byID(id))
}

// BucketByAlias returns the bucket with the given global alias, or fails with NoSuchBucket.
func (c Client) BucketByAlias(ctx context.Context, alias string) (Bucket, error) {
	return get[Bucket](ctx, c, "GetBucketInfo", url.Values{"globalAlias": {alias}})
}

// CreateBucket fails with BucketAlreadyExists if the alias is in use.
func (c Client) CreateBucket(ctx context.Context, alias string) (Bucket, error) {
	return post[Bucket](ctx, c, "CreateBucket", nil, aliasRequest{GlobalAlias: alias})
}

// AddAlias gives a bucket an additional global alias.
func (c Client) AddAlias(ctx context.Context, id, alias string) error {
	return send(ctx, c, "AddBucketAlias", nil, aliasRequest{BucketID: id, GlobalAlias: alias})
}

// RemoveAlias removes one of a bucket's global aliases.
func (c Client) RemoveAlias(ctx context.Context, id, alias string) error {
	return send(ctx, c, "RemoveBucketAlias", nil, aliasRequest{BucketID: id, GlobalAlias: alias})
}

// SetQuotas replaces both of a bucket's limits.
func (c Client) SetQuotas(ctx context.Context, id string, quotas Quotas) error {
	type request struct {
		Quotas Quotas `json:"quotas"`
	}
	return send(ctx, c, "UpdateBucket", byID(id), request{Quotas: quotas})
}

// SetWebsite serves a bucket as a website. The zero Website turns that off.
func (c Client) SetWebsite(ctx context.Context, id string, website Website) error {
	type access struct {
		Enabled bool `json:"enabled"`
		Website
	}
	type request struct {
		WebsiteAccess access `json:"websiteAccess"`
	}
	return send(ctx, c, "UpdateBucket", byID(id), request{access{Enabled: website != Website{}, Website: website}})
}

// DeleteBucket fails with BucketNotEmpty if the bucket contains an object.
func (c Client) DeleteBucket(ctx context.Context, id string) error {
	return send(ctx, c, "DeleteBucket", byID(id), nil)
}
