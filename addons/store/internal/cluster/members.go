package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta1"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/validation"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// checkNode returns why a member's GarageNode is invalid. The second result is set if the check itself failed.
//
// The operator creates the pod with its own permissions, so a ServiceAccount has to opt in. Otherwise the author of a
// GarageNode could use any ServiceAccount's cloud identity, pull secrets and admission exemptions.
func (r reconciler) checkNode(ctx context.Context, node *v1beta1.GarageNode) (*reasons.ConditionError, error) {
	name := node.Spec.ServiceAccountName
	if invalid := validation.Node(node); invalid != nil || name == "" {
		return invalid, nil
	}

	var account corev1.ServiceAccount
	err := r.APIReader.Get(ctx, client.ObjectKey{Namespace: node.Namespace, Name: name}, &account)
	if client.IgnoreNotFound(err) != nil || account.Labels[v1beta1.AllowNodesLabel] == "true" {
		return nil, err
	}
	return status.InvalidSpec("spec.serviceAccountName is %s. That ServiceAccount must exist, and have the label %s=true.",
		name, v1beta1.AllowNodesLabel), nil
}

func (s *scope) loadMembers(ctx context.Context, nodes []*v1beta1.GarageNode) error {
	if err := s.loadInventory(ctx); err != nil {
		return err
	}

	var fromNodes []workload.Member
	s.nodeErrs = map[string]*reasons.ConditionError{}
	for _, node := range nodes {
		nodeErr, err := s.checkNode(ctx, node)
		if err != nil {
			return err
		}
		s.nodeErrs[node.Name] = nodeErr
		fromNodes = append(fromNodes, workload.NodeMember(node, nodeErr == nil))
	}
	s.members = workload.Members(s.cluster, fromNodes, s.existingTiers())
	return nil
}
