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

// watchExternal only looks. user names an object that keeps the cluster from being deleted.
func (p *pass) watchExternal(ctx context.Context, user string) error {
	garage, err := reach.Open(ctx, p.Writer, client.ObjectKeyFromObject(p.cluster))
	if p.cluster.Status.Endpoints = garage.Endpoints; err == nil {
		p.lead = garage.Client
		err = p.readCluster(ctx)
	}
	if user != "" {
		return settle.Wait("InUse", "Its Garage runs on, so it stays until its GarageBuckets, GarageKeys and GarageAdminTokens are deleted, such as the %s.", user)
	} else if refused := cmp.Or(p.suspended(), member.Check(p.cluster)); refused != nil {
		return refused
	} else if err != nil {
		return err
	}
	return p.connectRequested(ctx)
}

// hold keeps a deleted cluster with connectTo for as long as something has to be revoked or deleted through it, and names one such object.
func (r reconciler) hold(ctx context.Context, cluster *v1beta2.GarageCluster) (user string, err error) {
	if cluster.DeletionTimestamp == nil {
		return "", lifecycle.AddFinalizer(ctx, r, cluster, settle.Finalizer)
	}
	var (
		buckets v1beta1.GarageBucketList
		keys    v1beta1.GarageKeyList
		tokens  v1beta1.GarageAdminTokenList
	)
	if err := errors.Join(r.List(ctx, &buckets), r.List(ctx, &keys), r.List(ctx, &tokens)); err != nil {
		return "", err
	}
	uses := func(kind string, object client.Object, ref v1beta1.Ref, id string) {
		if id != "" && ref.From(object.GetNamespace()) == client.ObjectKeyFromObject(cluster) {
			user = max(user, kind+" "+client.ObjectKeyFromObject(object).String()) // the same one, whatever the lists' order
		}
	}
	for _, b := range buckets.Items {
		uses("GarageBucket", &b, b.Spec.ClusterRef, b.Status.BucketID)
	}
	for _, k := range keys.Items {
		uses("GarageKey", &k, k.Spec.ClusterRef, k.Status.AccessKeyID)
	}
	for _, t := range tokens.Items {
		uses("GarageAdminToken", &t, t.Spec.ClusterRef, t.Status.TokenID)
	}
	if user != "" {
		return user, lifecycle.AddFinalizer(ctx, r, cluster, settle.Finalizer)
	}
	return "", lifecycle.RemoveFinalizer(ctx, r, cluster, settle.Finalizer)
}
