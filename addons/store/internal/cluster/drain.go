package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/plan"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
	"github.com/stocktake-k8s/stocktake/internal/kube/names"
)

// placement changes whenever blocks have to move.
func placement(layout admin.Layout) string {
	var roles []string
	for _, role := range layout.Roles {
		if role.Capacity > 0 {
			roles = append(roles, fmt.Sprint(role.ID, role.Zone, role.Capacity))
		}
	}
	slices.Sort(roles)
	return names.Hash(roles...)
}

// awaitData returns a finding until each storage node that stays holds all that it should.
func (p *pass) awaitData(ctx context.Context, drained []string) (*settle.Finding, error) {
	var (
		present plan.Stage
		movers  []admin.Progress
	)
	if drain := p.cluster.Status.Drain; drain != nil && drain.LayoutVersion == p.world.Layout.Version {
		if present = plan.MovingMetadata; drain.MetadataMoved {
			present = plan.MovingBlocks
		}
		if time.Since(drain.StartedAt.Time) < startUp {
			return present.Wait(), nil
		}
		for _, id := range p.world.Movers(present, drained) {
			progress, err := p.lead.Progress(ctx, id)
			if err != nil {
				return nil, err
			}
			movers = append(movers, progress)
		}
	}
	start, wait := p.world.NextStage(present, movers)
	if start == plan.NoStage {
		return wait, nil
	}
	return wait, p.launch(ctx, start, p.world.Movers(start, drained))
}

// launch starts a stage, and records it. Each asks for the blocks, which shows later whether a node has restarted.
func (p *pass) launch(ctx context.Context, stage plan.Stage, ids []string) error {
	repairs := []admin.Repair{admin.FetchBlocks}
	if stage == plan.MovingMetadata {
		repairs = []admin.Repair{admin.SendMetadata, admin.FetchBlocks}
	}
	p.cluster.Status.Drain = nil // so that one that has started on only some nodes is begun again
	for _, id := range ids {
		for _, repair := range repairs {
			if err := p.lead.Launch(ctx, id, repair); err != nil {
				return err
			}
		}
	}
	p.cluster.Status.Drain = &v1beta2.Drain{LayoutVersion: p.world.Layout.Version, StartedAt: metav1.Now(), MetadataMoved: stage == plan.MovingBlocks}
	return nil
}
