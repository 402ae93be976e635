// Package token reconciles GarageAdminTokens.
package token

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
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

type reconciler struct{ owned.Writer }

// Setup adds the controller.
func Setup(a *app.App, keeper owned.Writer, pace settle.Pace) error {
	r := reconciler{keeper}
	return app.Controller[reconcile.Request](a, "tokens", 2).For(&v1beta1.GarageAdminToken{}, lifecycle.SpecChanged).Owns(&corev1.Secret{}).
		Watches(&v1beta2.GarageCluster{}, lifecycle.EnqueueMatching(keeper, &v1beta1.GarageAdminTokenList{}, func(t *v1beta1.GarageAdminToken, cluster client.Object) bool {
			return t.Spec.ClusterRef.From(t.Namespace) == client.ObjectKeyFromObject(cluster)
		})).
		Complete(settle.Loop[*v1beta1.GarageAdminToken]{Client: keeper, Pace: pace, Sync: r.sync, Release: r.release})
}

func place(t *v1beta1.GarageAdminToken) meta.SecretKey {
	return meta.SecretKey{Name: cmp.Or(t.Spec.SecretTemplate.Name, t.Name), Key: cmp.Or(t.Spec.SecretTemplate.TokenKey, reach.AdminToken)}
}

// starts reports whether the cluster's nodes start with this token. Garage cannot issue that one.
func starts(t *v1beta1.GarageAdminToken, cluster *v1beta2.GarageCluster) bool {
	return cluster.Spec.ConnectTo == nil && cluster.Spec.Admin.AdminTokenSecretRef != nil && reach.TokenRef(cluster) == place(t)
}

func (r reconciler) sync(ctx context.Context, t *v1beta1.GarageAdminToken) error {
	if foreign := grant.Local("spec.clusterRef", t.Namespace, t.Spec.ClusterRef); foreign != nil {
		return foreign
	}
	cluster, err := reach.Cluster(ctx, r, t.Spec.ClusterRef.From(t.Namespace))
	if err != nil {
		return err
	}
	endpoints, err := reach.Endpoints(cluster)
	if err != nil {
		return err
	}
	secret := reach.Secret(t.Namespace, place(t).Name)
	if _, err := r.GetOwned(ctx, t, secret); err != nil {
		return err
	}
	token := string(secret.Data[place(t).Key])
	publish := func(token string) error {
		return reach.Publish(ctx, r.Writer, t, &t.Status.SecretRef, secret.Name, reach.Entry{Key: place(t).Key, Value: token},
			reach.Entry{Key: cmp.Or(t.Spec.SecretTemplate.EndpointKey, "admin-endpoint"), Value: endpoints.Admin})
	}
	if starts(t, cluster) {
		return publish(cmp.Or(token, reach.NewSecret()))
	}
	return r.issue(ctx, t, token, publish)
}

// issue keeps the Secret's token if Garage has it, and revokes the object's others. Garage shows a
// secret once, so one that a crash kept from the Secret is of no use.
func (r reconciler) issue(ctx context.Context, t *v1beta1.GarageAdminToken, token string, publish func(string) error) error {
	garage, issued, err := r.issued(ctx, t)
	if err != nil {
		return err
	}
	id, _, _ := strings.Cut(token, ".")
	if !slices.Contains(issued, id) {
		if err := revoke(ctx, garage, issued, ""); err != nil {
			return err
		}
		created, err := garage.CreateToken(ctx, nameOf(t))
		if err != nil {
			return err
		}
		id, token, issued = created.ID, created.SecretToken, nil
	}
	t.Status.TokenID = id
	return cmp.Or(publish(token), revoke(ctx, garage, issued, id))
}

func nameOf(t *v1beta1.GarageAdminToken) string {
	return fmt.Sprintf("%s/%s (%s)", t.Namespace, t.Name, t.UID)
}

func (r reconciler) issued(ctx context.Context, t *v1beta1.GarageAdminToken) (garage reach.Garage, ids []string, err error) {
	if garage, err = reach.Open(ctx, r.Writer, t.Spec.ClusterRef.From(t.Namespace)); err != nil {
		return garage, nil, err
	}
	tokens, err := garage.Tokens(ctx)
	for _, token := range slices.DeleteFunc(tokens, func(token admin.Token) bool { return token.Name != nameOf(t) }) {
		ids = append(ids, token.ID)
	}
	return garage, ids, err
}

func revoke(ctx context.Context, garage reach.Garage, ids []string, except string) error {
	for _, id := range ids {
		if id == except {
			continue
		} else if err := garage.DeleteToken(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

func (r reconciler) release(ctx context.Context, t *v1beta1.GarageAdminToken) error {
	if t.Spec.ClusterRef.From(t.Namespace).Namespace != t.Namespace { // it was never issued
		return nil
	}
	garage, issued, err := r.issued(ctx, t)
	switch {
	case reach.Gone(err):
		return nil
	case garage.Cluster != nil && starts(t, garage.Cluster):
		return settle.Refuse("TokenInUse", "The GarageCluster %s starts with this token. Change its spec.admin.adminTokenSecretRef, or delete it.", garage.Cluster.Name)
	case err != nil:
		return err
	}
	return revoke(ctx, garage, issued, "")
}
