package workload

import (
	"cmp"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
)

// DisruptionBudget returns the spec of a tier's PodDisruptionBudget, or nil if the tier is to have none.
// storagePods is the number of storage nodes that the operator runs, in pools or not.
func DisruptionBudget(cluster *v1beta2.GarageCluster, tier string, storagePods int) *policyv1.PodDisruptionBudgetSpec {
	configured := configuredBudget(cluster.Spec, tier)
	settings := ptr.Deref(configured, v1beta2.DisruptionBudget{Enabled: new(tier == TierStorage)})
	if !ptr.Deref(settings.Enabled, true) {
		return nil
	}

	budget := &policyv1.PodDisruptionBudgetSpec{
		Selector:     metav1.SetAsLabelSelector(TierLabels(cluster.Name, tier)),
		MinAvailable: settings.MinAvailable,
	}
	if settings.MinAvailable == nil {
		budget.MaxUnavailable = cmp.Or(settings.MaxUnavailable, new(intstr.FromInt32(1)))
	}
	if configured != nil && tier == TierStorage && len(cluster.Spec.Pools()) > 0 {
		coverPools(budget, cluster.Name, storagePods)
	}
	return budget
}

func configuredBudget(spec v1beta2.GarageClusterSpec, tier string) *v1beta2.DisruptionBudget {
	if tier == TierGateway {
		return ptr.Deref(spec.Gateway, v1beta2.Gateway{}).PodDisruptionBudget
	}
	return ptr.Deref(spec.Storage, v1beta2.Storage{}).PodDisruptionBudget
}

// coverPools extends a budget to the pools. Kubernetes cannot count the pods of a DaemonSet, so the limit has to
// be an absolute minAvailable.
func coverPools(budget *policyv1.PodDisruptionBudgetSpec, cluster string, pods int) {
	budget.Selector = metav1.SetAsLabelSelector(ClusterLabels(cluster))
	budget.Selector.MatchExpressions = []metav1.LabelSelectorRequirement{
		{Key: TierLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{TierStorage, poolTier}},
	}

	// Validation has checked the limit. Kubernetes rounds both kinds of percentage up.
	limit, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(budget.MinAvailable, budget.MaxUnavailable), pods, true)
	if budget.MaxUnavailable != nil {
		limit = max(pods-limit, 0)
	}
	budget.MinAvailable = new(intstr.FromInt(limit))
	budget.MaxUnavailable = nil
}
