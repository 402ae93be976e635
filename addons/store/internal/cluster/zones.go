package cluster

import (
	"cmp"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/workload"
)

// hostZone returns the zone of a node of the storage tier, or of a pool, that runs on a host.
func (s *scope) hostZone(host string) string {
	return cmp.Or(s.hostZones[host], workload.Zone(s.cluster))
}

// assignZones corrects the zones of the desired roles with what has been observed.
func (s *scope) assignZones() {
	if s.cluster.Spec.ZoneFrom != nil {
		s.assignHostZones()
	}
	if len(s.cluster.Spec.RemoteClusters) > 0 {
		return // The other sites recognize this site's roles by their zone.
	}
	for _, node := range s.state.Nodes {
		if node.Gateway && node.DesiredRole != nil {
			node.DesiredRole.Zone = s.state.GatewayZone(node.DesiredRole.Zone)
		}
	}
}

// assignHostZones applies spec.zoneFrom to the storage tier. A node whose host is not known keeps its current zone.
func (s *scope) assignHostZones() {
	for i, m := range s.members {
		node := s.state.Nodes[i]
		if m.Node != nil || node.Gateway || node.DesiredRole == nil {
			continue
		}
		node.DesiredRole.Zone = s.hostZone(node.Host)
		_, isHostKnown := s.hostZones[node.Host]
		if current := s.state.CurrentRole(node); !isHostKnown && current != nil {
			node.DesiredRole.Zone = current.Zone
		}
	}
}
