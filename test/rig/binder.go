package rig

import (
	"context"
	"errors"
	"net"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/internal/testenv"
)

// StartBinder installs the chart, and starts NATS and the binder. It is also a stand-in for the
// webhook's Service, and for the controller that aggregates ClusterRoles.
func (r *Rig) StartBinder(namespace string) error {
	address, err := testenv.FreeAddress()
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(address)
	flags := []string{"--webhook-address=" + address, "--webhook-hosts=localhost", "--retry=500ms", "--leader-elect=false"}
	if err := r.StartAddon(namespace, "binder", "--set", "binder.extraArgs={"+strings.Join(flags, ",")+"}"); err != nil {
		return err
	}
	return testenv.Poll(testenv.Patience, func() error {
		var hooks admissionv1.MutatingWebhookConfiguration
		if err := errors.Join(r.Services["binder"].Probe("/readyz"), r.Get(context.Background(), client.ObjectKey{Name: "stocktake-binder"}, &hooks), r.Aggregate()); err != nil {
			return err
		}
		hooks.Webhooks[0].ClientConfig.Service, hooks.Webhooks[0].ClientConfig.URL = nil, new("https://localhost:"+port+"/author")
		return r.Update(context.Background(), &hooks)
	})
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
