package cluster

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/stocktake-k8s/stocktake/addons/internal/lifecycle"
	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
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
