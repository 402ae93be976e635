package cluster

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/revocation"
)

// revokeOnNodes revokes the credentials that were deleted while the cluster did not exist. Each node checks
// requests against its own copy of the keys, so each is called, and is marked until that has succeeded.
func (s *scope) revokeOnNodes(ctx context.Context, pending revocation.Pending) error {
	if pending.IsEmpty() {
		return nil
	}

	var firstErr error
	for i := range s.state.Nodes {
		node := &s.state.Nodes[i]
		node.AwaitsRevocation = !node.External
		if node.Status == nil || !s.state.HasRole(*node) {
			continue
		}
		err := s.revocations.Revoke(ctx, pending, s.nodeClients[node.Name])
		node.AwaitsRevocation = err != nil
		firstErr = cmp.Or(firstErr, err)
	}

	if !s.state.RevocationsComplete() {
		return firstErr
	}
	return s.revocations.Remove(ctx, pending)
}

// revokeOnExternal is revokeOnNodes for a cluster with spec.connectTo.
func (s *scope) revokeOnExternal(ctx context.Context) error {
	pending, err := s.revocations.Get(ctx, client.ObjectKeyFromObject(s.cluster))
	if err != nil || pending.IsEmpty() {
		return err
	}
	if err := s.revocations.Revoke(ctx, pending, s.garage); err != nil {
		return err
	}
	return s.revocations.Remove(ctx, pending)
}
