// Package key reconciles GarageKeys. It is the only writer of a key's rights, whichever side asks for them.
package key

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/owned"
	"github.com/stocktake-k8s/stocktake/addons/store/api/meta"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/grant"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// The default keys of the Secret, which are those that a scan's output reads.
const (
	idKey     = "access-key-id"
	secretKey = "secret-access-key"
)

type reconciler struct {
	owned.Writer
	grants grant.Reader
	// claiming is held from seeing that nobody has a key until status says who does.
	claiming *sync.Mutex
}

// Setup adds the controller.
func Setup(a *app.App, keeper owned.Writer, grants grant.Reader, pace settle.Pace) error {
	r := reconciler{Writer: keeper, grants: grants, claiming: &sync.Mutex{}}
	each := func(concerns func(*v1beta1.GarageKey, client.Object) bool) handler.EventHandler {
		return lifecycle.EnqueueMatching(keeper, &v1beta1.GarageKeyList{}, concerns)
	}
	controller := app.Controller[reconcile.Request](a, "keys", 4).For(&v1beta1.GarageKey{}, lifecycle.SpecChanged).Owns(&corev1.Secret{}).
		Watches(&v1beta1.GarageBucket{}, each(mentions)).
		Watches(&v1beta2.GarageCluster{}, each(func(k *v1beta1.GarageKey, cluster client.Object) bool {
			return k.Spec.ClusterRef.From(k.Namespace) == client.ObjectKeyFromObject(cluster)
		}))
	return grant.Watch(grants, controller, each(func(*v1beta1.GarageKey, client.Object) bool { return true })).
		Complete(settle.Loop[*v1beta1.GarageKey]{Client: keeper, Pace: pace, Sync: r.sync, Release: r.release})
}

// mentions reports whether a key and a bucket name each other.
func mentions(k *v1beta1.GarageKey, changed client.Object) bool {
	b := changed.(*v1beta1.GarageBucket)
	return slices.ContainsFunc(b.Spec.KeyPermissions, func(p v1beta1.KeyPermission) bool {
		return p.KeyRef.From(b.Namespace) == client.ObjectKeyFromObject(k)
	}) || slices.ContainsFunc(k.Spec.BucketPermissions, func(p v1beta1.BucketPermission) bool {
		return p.BucketRef != nil && p.BucketRef.From(k.Namespace) == client.ObjectKeyFromObject(b)
	})
}

func (r reconciler) sync(ctx context.Context, k *v1beta1.GarageKey) error {
	world, err := r.grants.Read(ctx)
	toCluster := grant.FromKey(k, v1beta1.KindCluster, k.Spec.ClusterRef)
	if err := cmp.Or(err, world.Check(toCluster)); err != nil {
		return err
	}
	garage, err := reach.Open(ctx, r.Writer, toCluster.To)
	if err != nil {
		return err
	}
	key, err := r.find(ctx, garage, k)
	if err != nil {
		return err
	}
	if key.Expired, err = expire(ctx, garage, k, key); err != nil {
		return err
	}
	// The Secret first appears once it works, so that whatever waits for it does not start and fail.
	unmet := r.permit(ctx, garage, world, k, key)
	if unmet != nil && k.Status.SecretRef == nil {
		return unmet
	}
	err = cmp.Or(r.publish(ctx, garage, k, key), unmet)
	if k.Status.Binding = k.Status.SecretRef; err != nil || !key.Expired {
		return err
	}
	return &settle.Finding{Phase: meta.PhaseExpired, Reason: "KeyExpired", Message: "Garage no longer accepts the key. Move or remove spec.expiresAt."}
}

func expire(ctx context.Context, garage reach.Garage, k *v1beta1.GarageKey, key admin.Key) (expired bool, err error) {
	var at time.Time
	if k.Spec.ExpiresAt != nil {
		at = k.Spec.ExpiresAt.Truncate(time.Second)
	}
	if !at.Equal(key.Expiration) {
		key, err = garage.SetExpiry(ctx, key.AccessKeyID, at)
	}
	return key.Expired, err
}

func (r reconciler) publish(ctx context.Context, garage reach.Garage, k *v1beta1.GarageKey, key admin.Key) error {
	endpoint, err := url.Parse(garage.Endpoints.S3)
	if err != nil {
		return err
	}
	template := k.Spec.SecretTemplate
	return reach.Publish(ctx, r.Writer, k, &k.Status.SecretRef, cmp.Or(template.Name, k.Name), append(reach.Entries(template.AdditionalData),
		reach.Entry{Key: cmp.Or(template.AccessKeyIDKey, idKey), Value: key.AccessKeyID},
		reach.Entry{Key: cmp.Or(template.SecretAccessKeyKey, secretKey), Value: key.SecretAccessKey},
		reach.Entry{Key: cmp.Or(template.EndpointKey, "endpoint"), Value: garage.Endpoints.S3},
		reach.Entry{Key: "host", Value: endpoint.Host},
		reach.Entry{Key: "scheme", Value: endpoint.Scheme},
		reach.Entry{Key: "region", Value: garage.Cluster.Spec.S3API.Region},
	)...)
}
