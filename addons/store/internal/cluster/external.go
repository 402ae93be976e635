package cluster

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/connection"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/controller"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/internal/runtime/app"
)

// reconcileExternal reconciles a cluster with spec.connectTo. The operator runs none of its nodes and never
// changes its layout.
func (r reconciler) reconcileExternal(ctx context.Context, cluster *v1beta2.GarageCluster) (reconcile.Result, error) {
	// That Garage outlives the object, so the finalizer keeps the object until its dependents are cleaned up.
	var dependent string
	if cluster.DeletionTimestamp != nil {
		var err error
		dependent, err = r.findDependent(ctx, client.ObjectKeyFromObject(cluster))
		if err != nil {
			return app.Result(0, err)
		}
		if dependent == "" {
			return app.Result(0, lifecycle.RemoveFinalizer(ctx, r, cluster, controller.Finalizer))
		}
	}
	if err := lifecycle.AddFinalizer(ctx, r, cluster, controller.Finalizer); err != nil {
		return app.Result(0, err)
	}

	s := r.newScope(cluster)
	return s.finish(ctx, s.syncExternal(ctx, dependent))
}

// syncExternal reads an external Garage's health, and handles pending revocations and the connect-nodes
// annotation. dependent names an object that blocks the cluster's deletion, if there is one.
func (s *scope) syncExternal(ctx context.Context, dependent string) error {
	garageErr := s.observeExternal(ctx)
	if garageErr == nil {
		garageErr = s.revokeOnExternal(ctx)
	}
	if dependent != "" {
		return status.Pending(reasons.InUse, "The external Garage keeps running, so this object stays until its "+
			"GarageBuckets, GarageKeys and GarageAdminTokens are deleted. One of them is the %s.", dependent)
	}
	if err := s.checkSpec(); err != nil {
		return err
	}
	if garageErr != nil {
		return garageErr
	}
	return s.connectRequestedPeers(ctx)
}

func (s *scope) observeExternal(ctx context.Context) error {
	garage, err := connection.Open(ctx, s.Writer, client.ObjectKeyFromObject(s.cluster))
	s.cluster.Status.Endpoints = garage.Endpoints
	if err != nil {
		return err
	}
	s.garage = garage.Client
	return s.observeLayoutAndHealth(ctx)
}

// findDependent returns the kind and name of a bucket, key or token that exists in the cluster's Garage.
// It returns "" if there is none.
func (r reconciler) findDependent(ctx context.Context, cluster client.ObjectKey) (string, error) {
	var (
		buckets v1beta1.GarageBucketList
		keys    v1beta1.GarageKeyList
		tokens  v1beta1.GarageAdminTokenList
	)
	if err := errors.Join(r.List(ctx, &buckets), r.List(ctx, &keys), r.List(ctx, &tokens)); err != nil {
		return "", err
	}

	var dependent string
	consider := func(kind string, object client.Object, clusterRef v1beta1.Ref, idInGarage string) {
		if idInGarage != "" && clusterRef.From(object.GetNamespace()) == cluster {
			// Taking the maximum keeps the message stable, whatever the order of the lists.
			dependent = max(dependent, kind+" "+client.ObjectKeyFromObject(object).String())
		}
	}
	for _, b := range buckets.Items {
		consider("GarageBucket", &b, b.Spec.ClusterRef, b.Status.BucketID)
	}
	for _, k := range keys.Items {
		consider("GarageKey", &k, k.Spec.ClusterRef, k.Status.AccessKeyID)
	}
	for _, t := range tokens.Items {
		consider("GarageAdminToken", &t, t.Spec.ClusterRef, t.Status.TokenID)
	}
	return dependent, nil
}
