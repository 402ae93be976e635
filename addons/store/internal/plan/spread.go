package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// CheckCopiesSpread fails with SharedHost if Garage may put all copies of an object on one Kubernetes node.
// Garage spreads the copies over as many zones as it can, but knows nothing about machines. Any other error
// means that the answer is not known.
func (s State) CheckCopiesSpread() *reasons.ConditionError {
	if !s.HasLayout() {
		return status.Waiting("No node has responded with a layout.")
	}

	var unknown *reasons.ConditionError
	allZones := sets.New[string]()
	// zonesByHost has one entry for each storage node on a host.
	zonesByHost := map[string][]string{}
	for _, role := range s.Layout.Roles {
		if role.Capacity <= 0 {
			continue
		}
		allZones.Insert(role.Zone)
		if !s.runs(role.ID) {
			continue
		}
		if node := s.NodeByID(role.ID); node.Host == "" {
			unknown = status.Waiting("%s is not on a Kubernetes node.", node.Name)
		} else {
			zonesByHost[node.Host] = append(zonesByHost[node.Host], role.Zone)
		}
	}

	zonesPerObject := min(s.ReplicationFactor, allZones.Len())
	for _, host := range slices.Sorted(maps.Keys(zonesByHost)) {
		zones := zonesByHost[host]
		if len(zones) >= s.ReplicationFactor && sets.New(zones...).Len() >= zonesPerObject {
			return status.Failed(reasons.SharedHost, "The Kubernetes node %s runs %d storage nodes, so it can hold all "+
				"%d copies of an object. Run the storage nodes on different machines.", host, len(zones), s.ReplicationFactor)
		}
	}
	return unknown
}
