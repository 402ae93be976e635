package rig

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// StartBinder installs the chart, starts NATS and the binder, and aggregates the binder's ClusterRole. It passes
// flags to helm.
func (r *Rig) StartBinder(namespace string, flags ...string) error {
	if err := r.StartWebhookAddon(namespace, "binder", []string{"--retry=500ms"}, flags...); err != nil {
		return err
	}
	return r.Aggregate()
}

// Aggregate copies the rules of every ClusterRole that is labelled for the binder into the binder's aggregated
// ClusterRole. In a real cluster, kube-controller-manager does this.
func (r *Rig) Aggregate() error {
	ctx := context.Background()
	var aggregated rbacv1.ClusterRole
	if err := r.Get(ctx, client.ObjectKey{Name: "stocktake-binder-aggregate"}, &aggregated); err != nil {
		return err
	}
	var sources rbacv1.ClusterRoleList
	selector := client.MatchingLabels(aggregated.AggregationRule.ClusterRoleSelectors[0].MatchLabels)
	if err := r.List(ctx, &sources, selector); err != nil {
		return err
	}

	aggregated.Rules = nil
	for _, source := range sources.Items {
		aggregated.Rules = append(aggregated.Rules, source.Rules...)
	}
	return r.Update(ctx, &aggregated)
}
