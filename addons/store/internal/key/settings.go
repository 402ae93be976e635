package key

import (
	"cmp"
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
)

// syncExpiry applies spec.expiresAt, and reports whether the key has expired. An imported key keeps the expiry
// that it has in Garage until the spec sets one.
func syncExpiry(ctx context.Context, garage connection.Garage, k *v1beta1.GarageKey, key admin.Key) (bool, error) {
	if k.Spec.ImportKey != nil && k.Spec.ExpiresAt == nil && !k.Spec.NeverExpires && !k.Status.ExpiryApplied {
		return key.Expired, nil
	}

	var expiresAt time.Time
	if k.Spec.ExpiresAt != nil {
		expiresAt = k.Spec.ExpiresAt.Truncate(time.Second)
	}
	if !expiresAt.Equal(key.Expiration) {
		var err error
		key, err = garage.SetExpiry(ctx, key.AccessKeyID, expiresAt)
		if err != nil {
			return false, err
		}
	}
	k.Status.ExpiryApplied = k.Spec.ExpiresAt != nil
	return key.Expired, nil
}

func defaultName(k *v1beta1.GarageKey) string { return client.ObjectKeyFromObject(k).String() }

// syncName applies spec.name. Without that field, it resets only a name that the operator set earlier.
func syncName(ctx context.Context, garage connection.Garage, k *v1beta1.GarageKey, key admin.Key) error {
	if k.Spec.Name == "" && !k.Status.NameApplied {
		return nil
	}
	if name := cmp.Or(k.Spec.Name, defaultName(k)); name != key.Name {
		if err := garage.RenameKey(ctx, key.AccessKeyID, name); err != nil {
			return err
		}
	}
	k.Status.NameApplied = k.Spec.Name != ""
	return nil
}

// syncCreateBucket applies spec.permissions. Without that field, it revokes only what the operator set earlier.
func (s scope) syncCreateBucket(ctx context.Context, key admin.Key) error {
	if s.object.Spec.Permissions == nil && !s.object.Status.PermissionsApplied {
		return nil
	}

	allowed := s.object.Spec.MayCreateBuckets()
	if allowed {
		if err := s.snapshot.Authorize(grant.CreateBucket(s.object)); err != nil {
			return err
		}
		if err := controller.MarkApplied(ctx, s, s.object, &s.object.Status.PermissionsApplied); err != nil {
			return err
		}
	}
	if allowed != key.Permissions.CreateBucket {
		if err := s.garage.SetCreateBucket(ctx, key.AccessKeyID, allowed); err != nil {
			return err
		}
	}
	s.object.Status.PermissionsApplied = s.object.Spec.Permissions != nil
	return nil
}
