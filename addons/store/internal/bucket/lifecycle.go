package bucket

import (
	"context"
	"crypto/sha256"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// syncLifecycle applies spec.lifecycle when it has changed. Without that field, it removes only rules that the
// operator set earlier. It does not poll the rules, because only S3 shows them, and S3 needs a key.
func (r reconciler) syncLifecycle(ctx context.Context, garage connection.Garage, b *v1beta1.GarageBucket) error {
	configuration, err := lifecycleXML(b.Spec.Lifecycle)
	if err != nil {
		return err
	}
	var hash string
	if b.Spec.Lifecycle != nil {
		hash = fmt.Sprintf("%x", sha256.Sum256(configuration))
	}
	// While there is a temporary key, an interrupted attempt may have left any rules.
	if hash == b.Status.LifecycleHash && b.Status.LifecycleKeyID == "" {
		return nil
	}

	key, err := r.ensureLifecycleKey(ctx, garage, b)
	if err != nil {
		return err
	}
	s3 := admin.S3{Endpoint: garage.Endpoints.S3, Region: garage.Cluster.Spec.S3API.Region, Key: key.Credentials}
	if err := s3.SetLifecycle(ctx, b.Status.GlobalAlias, configuration); err != nil {
		return err
	}
	if err := garage.DeleteKey(ctx, key.AccessKeyID); err != nil {
		return err
	}
	b.Status.LifecycleHash = hash
	b.Status.LifecycleKeyID = ""
	return nil
}

// ensureLifecycleKey returns a temporary key for the bucket. Its secret is stored only in Garage. Retries share
// the key, because Garage keeps a record of every deleted key.
func (r reconciler) ensureLifecycleKey(
	ctx context.Context,
	garage connection.Garage,
	b *v1beta1.GarageBucket,
) (admin.Key, error) {
	if b.Status.LifecycleKeyID == "" {
		b.Status.LifecycleKeyID = newKeyID()
		if err := r.Status().Update(ctx, b); err != nil {
			return admin.Key{}, err
		}
	}

	key, err := garage.EnsureKey(ctx, admin.Credentials{
		Name:            "lifecycle of " + client.ObjectKeyFromObject(b).String(),
		AccessKeyID:     b.Status.LifecycleKeyID,
		SecretAccessKey: secrets.Random(),
	})
	if admin.HasCode(err, admin.NoSuchKey) {
		// An earlier attempt deleted the key, but did not get to write the status.
		b.Status.LifecycleKeyID = newKeyID()
		return key, status.Waiting("Replacing the temporary key for spec.lifecycle.")
	}
	if err != nil {
		return key, err
	}
	return key, garage.Allow(ctx, key.AccessKeyID, b.Status.BucketID, admin.Permissions{Write: true, Owner: true})
}

func newKeyID() string { return "GK" + secrets.Random()[:24] }

// dropLifecycleKey tries once to delete the key that a failed attempt has left. Nobody holds its secret, so it is
// no reason to block a deletion.
func (r reconciler) dropLifecycleKey(ctx context.Context, b *v1beta1.GarageBucket) {
	if b.Status.LifecycleKeyID == "" {
		return
	}
	garage, err := connection.Open(ctx, r.Writer, b.ClusterKey())
	if err == nil {
		_ = garage.DeleteKey(ctx, b.Status.LifecycleKeyID)
	}
}
