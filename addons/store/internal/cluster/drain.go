package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
	"github.com/stocktake-k8s/stocktake/internal/names"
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

// awaitData returns a finding until each storage node that stays holds all that it should: first the
// metadata, and then the blocks that it names. Garage's own "draining" ends before any block has
// moved, and outside the consistent mode it never begins.
func (p *pass) awaitData(ctx context.Context, drained []string) (*settle.Finding, error) {
	var staying, leaving []string
	for _, role := range p.world.Layout.Roles {
		if role.Capacity > 0 {
			staying = append(staying, role.ID)
		}
	}
	for _, node := range p.world.Nodes {
		if slices.Contains(drained, node.Name) && p.world.Up(node) {
			leaving = append(leaving, node.ID)
		}
	}
	all, drain := slices.Concat(staying, leaving), p.cluster.Status.Drain
	// The blocks are asked for here too, because that shows later whether a node has restarted.
	begin := func() (*settle.Finding, error) { return p.launch(ctx, all, admin.SendMetadata, admin.FetchBlocks) }
	if drain == nil || drain.LayoutVersion != p.world.Layout.Version {
		return begin()
	} else if time.Since(drain.StartedAt.Time) < startUp {
		return moving(drain), nil
	}
	asked := all
	if drain.MetadataMoved {
		asked = staying
	}
	var wait *settle.Finding
	for _, id := range asked {
		switch progress, err := p.lead.Progress(ctx, id); {
		case err != nil:
			return nil, err
		case !progress.Started:
			return begin()
		case drain.MetadataMoved && progress.Failing > 0:
			return settle.Wait("Draining", "The node %.16s %v cannot fetch %d blocks. On it, run: garage block list-errors.", id, p.world.Layout.Role(id).Tags, progress.Failing), nil
		case drain.MetadataMoved && progress.Fetching, !drain.MetadataMoved && progress.Sending:
			wait = moving(drain)
		}
	}
	if wait != nil || drain.MetadataMoved {
		return wait, nil
	}
	return p.launch(ctx, staying, admin.FetchBlocks)
}

// launch starts a stage of the drain, and records it.
func (p *pass) launch(ctx context.Context, ids []string, repairs ...admin.Repair) (*settle.Finding, error) {
	p.cluster.Status.Drain = nil // so that one that has started on only some nodes is begun again
	for _, id := range ids {
		for _, repair := range repairs {
			if err := p.lead.Launch(ctx, id, repair); err != nil {
				return nil, err
			}
		}
	}
	p.cluster.Status.Drain = &v1beta2.Drain{LayoutVersion: p.world.Layout.Version, StartedAt: metav1.Now(), MetadataMoved: !slices.Contains(repairs, admin.SendMetadata)}
	return moving(p.cluster.Status.Drain), nil
}

func moving(drain *v1beta2.Drain) *settle.Finding {
	if drain.MetadataMoved {
		return settle.Wait("Draining", "Waiting for the nodes to fetch their blocks.")
	}
	return settle.Wait("Draining", "Waiting for the nodes to pass on their metadata.")
}
