package cluster

import (
	"cmp"
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/member"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/reach"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// watchExternal only looks.
func (p *pass) watchExternal(ctx context.Context) error {
	if p.cluster.DeletionTimestamp != nil {
		return settle.Wait("InUse", "Its Garage runs on, so it stays until its GarageBuckets, GarageKeys and GarageAdminTokens are deleted.")
	}
	garage, err := reach.Open(ctx, p.Keeper, client.ObjectKeyFromObject(p.cluster))
	if p.cluster.Status.Endpoints = garage.Endpoints; err == nil {
		p.lead = garage.Client
		err = p.readCluster(ctx)
	}
	if refused := cmp.Or(p.suspended(), member.Check(p.cluster)); refused != nil {
		return refused
	} else if err != nil {
		return err
	}
	return p.connectRequested(ctx)
}

// hold keeps a cluster with connectTo for as long as something has to be revoked or deleted through it.
func (r reconciler) hold(ctx context.Context, cluster *v1beta2.GarageCluster) (held bool, err error) {
	if held = cluster.DeletionTimestamp == nil; !held {
		var (
			buckets v1beta1.GarageBucketList
			keys    v1beta1.GarageKeyList
			tokens  v1beta1.GarageAdminTokenList
		)
		if err := errors.Join(r.List(ctx, &buckets), r.List(ctx, &keys), r.List(ctx, &tokens)); err != nil {
			return true, err
		}
		uses := func(namespace string, ref v1beta1.Ref, id string) {
			held = held || id != "" && ref.From(namespace) == client.ObjectKeyFromObject(cluster)
		}
		for _, b := range buckets.Items {
			uses(b.Namespace, b.Spec.ClusterRef, b.Status.BucketID)
		}
		for _, k := range keys.Items {
			uses(k.Namespace, k.Spec.ClusterRef, k.Status.AccessKeyID)
		}
		for _, t := range tokens.Items {
			uses(t.Namespace, t.Spec.ClusterRef, t.Status.TokenID)
		}
	}
	return held, lifecycle.Keep(ctx, r, cluster, settle.Finalizer, held)
}
