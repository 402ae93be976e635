package cluster

import (
	"context"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/secrets"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

func (s *scope) stageLayout(ctx context.Context, changes []admin.Role) error {
	if _, err := s.garage.Stage(ctx, changes, nil); err != nil {
		return err
	}
	s.recordEvent("StageLayout", "Staged %d changes for layout %d", len(changes), s.state.Layout.Version+1)
	return nil
}

func (s *scope) applyLayout(ctx context.Context, changes []admin.Role, parameters *admin.Parameters) error {
	if len(s.state.ForeignPeers()) == 0 {
		return s.stageAndApply(ctx, changes, parameters)
	}
	if !s.state.HasLayout() {
		if err := s.checkNoLayoutArrives(ctx); err != nil {
			return err
		}
	}

	garage := strings.ToLower(s.credentialInUse(secrets.RPCSecretKey))
	hasTurn := s.turns.take(garage, s.cluster.UID, time.Now())
	if !hasTurn {
		return status.Waiting("Waiting for the last change of the shared layout to reach every node.")
	}
	defer func() { s.turns.release(garage, time.Now()) }()
	// Changes that are staged and then not applied would block the clusters that share the layout.
	layout, err := s.garage.Layout(ctx)
	if err != nil {
		return err
	}
	if layout.Version != s.state.Layout.Version {
		return status.Waiting("The layout has just changed.")
	}
	return s.stageAndApply(ctx, changes, parameters)
}

func (s *scope) stageAndApply(ctx context.Context, changes []admin.Role, parameters *admin.Parameters) error {
	staged, err := s.garage.Stage(ctx, changes, parameters)
	if err != nil {
		return err
	}
	// Someone may have staged or applied other changes since the layout was observed.
	hasOtherParameters := staged.StagedParameters != nil && !ptr.Equal(staged.StagedParameters, parameters)
	hasOtherChanges := hasOtherParameters || len(plan.OtherStagedChanges(staged, changes)) > 0
	if staged.Version != s.state.Layout.Version || hasOtherChanges {
		return status.Waiting("The layout changed while the operator was staging its changes.")
	}

	if err := s.garage.Apply(ctx, staged.Version+1); err != nil {
		return err
	}
	s.recordEvent("ApplyLayout", "Applied layout %d", staged.Version+1)
	return nil
}

// checkNoLayoutArrives gives a peer that has just connected time to send its layout. It fails if one arrives.
func (s *scope) checkNoLayoutArrives(ctx context.Context) error {
	select {
	case <-ctx.Done():
	case <-time.After(backgroundDelay):
	}

	layout, err := s.garage.Layout(ctx)
	if err != nil {
		return err
	}
	if layout.Version > 0 {
		return status.Waiting("Joining the layout of another node.")
	}
	return nil
}
