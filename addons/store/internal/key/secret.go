package key

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// secretValues are what a key's Secret can hold.
type secretValues struct {
	admin.Credentials
	endpoint *url.URL
	region   string
	bucket   string
}

func (s scope) writeSecret(ctx context.Context, key admin.Key) error {
	endpoint, err := url.Parse(s.garage.Endpoints.S3)
	if err != nil {
		return err
	}
	values := secretValues{Credentials: key.Credentials, endpoint: endpoint, region: s.garage.Cluster.Spec.S3API.Region}

	template := s.object.Spec.SecretTemplate
	if template.IncludeBucketName {
		values.bucket, err = s.bucketName(ctx)
		if err != nil {
			return err
		}
	}
	output := secrets.Output{
		Name:    cmp.Or(template.Name, s.object.Name),
		Labels:  template.Labels,
		Entries: values.entries(template),
	}
	return secrets.WriteAndRecord(ctx, s.Writer, s.object, output, &s.object.Status.SecretRef)
}

func (v secretValues) entries(template v1beta1.KeySecretTemplate) []secrets.Entry {
	entries := secrets.Entries(template.AdditionalData)
	add := func(key, defaultKey, value string) {
		entries = append(entries, secrets.Entry{Key: cmp.Or(key, defaultKey), Value: value})
	}

	add(template.AccessKeyIDKey, secrets.AccessKeyIDKey, v.AccessKeyID)
	add(template.SecretAccessKeyKey, secrets.SecretAccessKeyKey, v.SecretAccessKey)
	if secrets.Included(template.IncludeEndpoint) {
		add(template.EndpointKey, "endpoint", v.endpoint.String())
		add(template.HostKey, "host", v.endpoint.Host)
		add(template.SchemeKey, "scheme", v.endpoint.Scheme)
	}
	if secrets.Included(template.IncludeRegion) {
		add(template.RegionKey, "region", v.region)
	}
	if template.IncludeBucketName {
		add(template.BucketNameKey, "bucket", v.bucket)
	}
	if template.IncludeCredentialsFile {
		file := fmt.Sprintf("[%s]\naws_access_key_id = %s\naws_secret_access_key = %s\n",
			cmp.Or(template.CredentialsFileProfile, "default"), v.AccessKeyID, v.SecretAccessKey)
		add(template.CredentialsFileKey, "credentials", file)
	}
	return entries
}

// bucketName returns the name in S3 of the bucket in the key's only entry of bucketPermissions.
func (s scope) bucketName(ctx context.Context) (string, error) {
	permission := s.object.Spec.BucketPermissions[0]
	if permission.GlobalAlias != "" {
		return permission.GlobalAlias, nil
	}
	id, err := s.resolveBucket(ctx, permission)
	if err != nil {
		return "", err
	}
	if owner := s.snapshot.BucketOwner(s.object.ClusterKey(), id); owner != nil && owner.Status.GlobalAlias != "" {
		return owner.Status.GlobalAlias, nil
	}

	bucket, err := s.garage.BucketByID(ctx, id)
	if err != nil {
		return "", err
	}
	if len(bucket.GlobalAliases) == 0 {
		return "", status.Pending(reasons.BucketNotReady,
			"The bucket %s has no global alias. Give it one, or remove spec.secretTemplate.includeBucketName.", id)
	}
	return slices.Min(bucket.GlobalAliases), nil
}
