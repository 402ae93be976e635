package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// placementHash returns a hash of the storage roles and the zone redundancy. It changes whenever blocks have to move.
func placementHash(layout admin.Layout) string {
	var roles []string
	for _, role := range layout.Roles {
		if role.Capacity > 0 {
			roles = append(roles, fmt.Sprint(role.ID, role.Zone, role.Capacity))
		}
	}
	slices.Sort(roles)
	if zones := layout.Parameters.MinZones; zones > 0 {
		roles = append(roles, fmt.Sprint(zones))
	}
	return names.Hash(roles...)
}

// advanceDrain starts the next stage of moving data when the current one is complete. It returns what it is
// waiting for, which is nil once every remaining storage node holds all of its data.
func (s *scope) advanceDrain(ctx context.Context, drained []string) (*reasons.ConditionError, error) {
	current := s.currentDrainStage()
	var progress []admin.RepairProgress
	if current != plan.NoStage {
		// Repairs that have only just been launched would look finished.
		if time.Since(s.cluster.Status.Drain.StartedAt.Time) < backgroundDelay {
			return current.WaitError(), nil
		}
		for _, id := range s.state.DrainParticipants(current, drained) {
			nodeProgress, err := s.garage.RepairProgress(ctx, id)
			if err != nil {
				return nil, err
			}
			progress = append(progress, nodeProgress)
		}
	}

	next, wait := s.state.NextDrainStage(current, progress)
	if next == plan.NoStage {
		return wait, nil
	}
	return wait, s.startDrainStage(ctx, next, s.state.DrainParticipants(next, drained))
}

// currentDrainStage reads the stage from status.drain, which counts only for the current layout.
func (s *scope) currentDrainStage() plan.DrainStage {
	drain := s.cluster.Status.Drain
	switch {
	case drain == nil || drain.LayoutVersion != s.state.Layout.Version:
		return plan.NoStage
	case drain.MetadataMoved:
		return plan.MovingBlocks
	default:
		return plan.MovingMetadata
	}
}

// startDrainStage launches a stage's repairs on the given nodes, and records the stage in status.drain.
func (s *scope) startDrainStage(ctx context.Context, stage plan.DrainStage, nodeIDs []string) error {
	// Both stages launch FetchBlocks, because its worker later shows whether the node has restarted.
	repairs := []admin.Repair{admin.FetchBlocks}
	if stage == plan.MovingMetadata {
		repairs = []admin.Repair{admin.SendMetadata, admin.FetchBlocks}
	}

	// If only some nodes get their repairs, the next reconcile starts the drain over.
	s.cluster.Status.Drain = nil
	for _, id := range nodeIDs {
		for _, repair := range repairs {
			if err := s.garage.LaunchRepair(ctx, id, repair); err != nil {
				return err
			}
		}
	}

	s.cluster.Status.Drain = &v1beta2.Drain{
		LayoutVersion: s.state.Layout.Version,
		StartedAt:     metav1.Now(),
		MetadataMoved: stage == plan.MovingBlocks,
	}
	return nil
}
