package cluster

import (
	"context"
	"errors"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

func (s *scope) syncDisruptionBudgets(ctx context.Context) error {
	storagePods := 0
	for _, node := range s.state.Nodes {
		if !node.Gateway && !node.External && (node.DesiredRole != nil || node.ID != "") {
			storagePods++
		}
	}
	return errors.Join(
		s.syncDisruptionBudget(ctx, workload.TierStorage, storagePods),
		s.syncDisruptionBudget(ctx, workload.TierGateway, storagePods),
	)
}

func (s *scope) syncDisruptionBudget(ctx context.Context, tier string, storagePods int) error {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: s.objectMeta(s.cluster.Name + "-" + tier)}
	desired := workload.DisruptionBudget(s.cluster, tier, storagePods)
	if desired == nil {
		return s.DeleteOwned(ctx, s.cluster, budget)
	}
	return s.CreateOrUpdate(ctx, s.cluster, budget, func() {
		budget.Labels = labels.Merge(budget.Labels, workload.TierLabels(s.cluster.Name, tier))
		budget.Spec.Selector = desired.Selector
		budget.Spec.MinAvailable = desired.MinAvailable
		budget.Spec.MaxUnavailable = desired.MaxUnavailable
	})
}
