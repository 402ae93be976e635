package bucket

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
)

// desiredAlias returns the alias that the bucket should have. An attached bucket keeps an alias that it
// already has, unless the spec sets one.
func desiredAlias(b *v1beta1.GarageBucket, bucket admin.Bucket) string {
	keepsAlias := b.Spec.BucketID != "" && b.Spec.GlobalAlias == "" && len(bucket.GlobalAliases) > 0
	switch {
	case !keepsAlias:
		return cmp.Or(b.Spec.GlobalAlias, b.Name)
	case slices.Contains(bucket.GlobalAliases, b.Status.GlobalAlias):
		return b.Status.GlobalAlias
	default:
		return slices.Min(bucket.GlobalAliases)
	}
}

// syncAlias adds the new alias before it removes the previous one, so that the bucket always has a name.
func syncAlias(ctx context.Context, garage connection.Garage, b *v1beta1.GarageBucket, bucket admin.Bucket) error {
	alias := desiredAlias(b, bucket)
	if !slices.Contains(bucket.GlobalAliases, alias) {
		if err := garage.AddAlias(ctx, bucket.ID, alias); err != nil {
			return err
		}
	}

	previous := b.Status.GlobalAlias
	if previous != alias && slices.Contains(bucket.GlobalAliases, previous) {
		if err := garage.RemoveAlias(ctx, bucket.ID, previous); err != nil {
			return err
		}
	}
	b.Status.GlobalAlias = alias
	return nil
}

// syncQuotas applies spec.quotas. Without that field, it clears only quotas that the operator set earlier.
func syncQuotas(ctx context.Context, garage connection.Garage, b *v1beta1.GarageBucket, bucket admin.Bucket) error {
	quotas := b.Spec.Quotas
	if quotas == nil && !b.Status.QuotasApplied {
		return nil
	}

	var desired admin.Quotas
	if quotas != nil {
		desired.MaxObjects = quotas.MaxObjects
		if quotas.MaxSize != nil {
			desired.MaxSize = new(quotas.MaxSize.Value())
		}
	}
	if !reflect.DeepEqual(desired, bucket.Quotas) {
		if err := garage.SetQuotas(ctx, bucket.ID, desired); err != nil {
			return err
		}
	}
	b.Status.QuotasApplied = quotas != nil
	return nil
}

// syncWebsite applies spec.website. Without that field, it turns off only a website that the operator set earlier.
func (r reconciler) syncWebsite(
	ctx context.Context,
	garage connection.Garage,
	b *v1beta1.GarageBucket,
	bucket admin.Bucket,
) error {
	website := b.Spec.Website
	if website == nil && !b.Status.WebsiteApplied {
		return nil
	}

	var desired admin.Website
	if website != nil && website.Enabled {
		desired.IndexDocument = cmp.Or(website.IndexDocument, "index.html")
		desired.ErrorDocument = website.ErrorDocument
		if err := controller.MarkApplied(ctx, r, b, &b.Status.WebsiteApplied); err != nil {
			return err
		}
	}
	if desired != bucket.WebsiteConfig {
		if err := garage.SetWebsite(ctx, bucket.ID, desired); err != nil {
			return err
		}
	}
	b.Status.WebsiteApplied = website != nil
	return nil
}
