package rig

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// StartBinder installs the chart, and starts NATS and the binder. It is also a stand-in for the
// controller that aggregates ClusterRoles.
func (r *Rig) StartBinder(namespace string) error {
	if err := r.StartWebhookAddon(namespace, "binder", []string{"--retry=500ms"}); err != nil {
		return err
	}
	return r.Aggregate()
}

// Aggregate gives the binder the rules of each ClusterRole that is labelled for it.
func (r *Rig) Aggregate() error {
	var (
		whole rbacv1.ClusterRole
		parts rbacv1.ClusterRoleList
	)
	if err := r.Get(context.Background(), client.ObjectKey{Name: "stocktake-binder-aggregate"}, &whole); err != nil {
		return err
	} else if err := r.List(context.Background(), &parts, client.MatchingLabels(whole.AggregationRule.ClusterRoleSelectors[0].MatchLabels)); err != nil {
		return err
	}
	whole.Rules = nil
	for _, part := range parts.Items {
		whole.Rules = append(whole.Rules, part.Rules...)
	}
	return r.Update(context.Background(), &whole)
}
