package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/api/v1beta2"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/status"
)

// Policy holds what a cluster's spec requires of its layout, other than the roles.
type Policy struct {
	// Parameters is nil if the layout's parameters are to be left unchanged.
	Parameters *admin.Parameters
	// MinNodesUp is the number of storage nodes that must be up for a layout change.
	MinNodesUp int
	// BlockUnverifiedPeers forbids removing a storage node from a layout that has other clusters' storage nodes.
	BlockUnverifiedPeers bool
}

// PolicyOf returns the policy of a spec.
func PolicyOf(spec v1beta2.GarageClusterSpec) Policy {
	policy := Policy{
		MinNodesUp:           int(spec.LayoutManagement.MinNodesHealthy),
		BlockUnverifiedPeers: spec.LayoutManagement.Drain.UnverifiedPeersPolicy == v1beta2.BlockUnverifiedPeers,
	}
	if spec.Replication.ZoneRedundancyMode != "" {
		policy.Parameters = &admin.Parameters{MinZones: int(spec.Replication.ZoneRedundancyMinZones)}
	}
	return policy
}

func (s State) parametersDiffer() bool {
	return s.Layout != nil && s.Policy.Parameters != nil && *s.Policy.Parameters != s.Layout.Parameters
}

// parametersChange returns the parameters that this site has to apply, or nil.
func (s State) parametersChange() *admin.Parameters {
	if !s.parametersDiffer() || s.anotherSiteApplies() || s.parametersOwner() != nil {
		return nil
	}
	return s.Policy.Parameters
}

// parametersOwner returns a role of the other GarageCluster that sets the layout's parameters, or nil if that falls
// to this cluster's federation. Clusters that each applied their own would undo each other's layouts forever, so
// only the one with the lowest node ID does. Storage nodes count before gateways.
func (s State) parametersOwner() *admin.Role {
	managed := slices.DeleteFunc(slices.Clone(s.Layout.Roles), func(role admin.Role) bool {
		return !s.Federation.isManaged(role)
	})
	if len(managed) == 0 {
		return nil
	}
	first := slices.MinFunc(managed, func(a, b admin.Role) int {
		return cmp.Or(cmp.Compare(min(b.Capacity, 1), min(a.Capacity, 1)), cmp.Compare(a.ID, b.ID))
	})
	if s.runs(first.ID) || s.isReplaced(first.ID) || s.isManagedByRemoteSite(first) {
		return nil
	}
	return &first
}

func (s State) checkParametersApplied() *reasons.ConditionError {
	if !s.parametersDiffer() {
		return nil
	}
	if owner := s.parametersOwner(); owner != nil {
		return status.Waiting("The layout does not have the zone redundancy of spec.replication. "+
			"Set the same in the GarageCluster that runs the node %.16s %v.", owner.ID, owner.Tags)
	}
	return status.Waiting("The layout does not have the zone redundancy of spec.replication. "+
		"Set the same at the site in the zone %s, which applies the layouts.", s.applyingZone())
}

// checkPolicy returns an error if the policy does not allow the changes yet.
func (s State) checkPolicy(changes []admin.Role) *reasons.ConditionError {
	if s.Layout == nil || len(changes) == 0 && s.parametersChange() == nil {
		return nil
	}
	if up := s.storageNodesUp(); up < s.Policy.MinNodesUp {
		return status.Waiting("%d storage nodes are up, and spec.layoutManagement.minNodesHealthy is %d.",
			up, s.Policy.MinNodesUp)
	}

	isUnverified := func(role admin.Role) bool { return role.Capacity > 0 && !s.runs(role.ID) && !s.isReplaced(role.ID) }
	isLeavingStorage := func(node Node) bool { return node.Leaving && !node.Gateway && s.HasRole(node) }
	if s.Policy.BlockUnverifiedPeers &&
		slices.ContainsFunc(s.Nodes, isLeavingStorage) && slices.ContainsFunc(s.Layout.Roles, isUnverified) {
		return status.Waiting("spec.layoutManagement.drain.unverifiedPeersPolicy is Block, and the layout has storage " +
			"nodes that this cluster does not run. Check that their consistency mode is consistent, " +
			"and set AssumeConsistent.")
	}
	return nil
}

// storageNodesUp counts the storage nodes of all sites that are up, including those that have no role yet.
func (s State) storageNodesUp() int {
	ids := sets.New[string]()
	for _, role := range slices.Concat(s.Layout.Roles, s.Layout.StagedRoleChanges, s.localChanges()) {
		if role.Capacity > 0 && s.ConnectedTo(role.ID) {
			ids.Insert(role.ID)
		}
	}
	return ids.Len()
}

// checkEnoughZones keeps the operator from staging changes that Garage would refuse to apply.
func (s State) checkEnoughZones(changes []admin.Role) *reasons.ConditionError {
	zones := s.storageZones(changes)
	if needed := ptr.Deref(s.Policy.Parameters, s.Layout.Parameters).MinZones; zones.Len() < needed {
		return status.Failed(reasons.NotEnoughNodes, "The storage nodes are in %d zones, and "+
			"replication.zoneRedundancyMinZones is %d. Add nodes in other zones.", zones.Len(), needed)
	}
	return nil
}

// storageZones returns the zones that have storage nodes once the changes are applied.
func (s State) storageZones(changes []admin.Role) sets.Set[string] {
	next := map[string]admin.Role{}
	for _, role := range slices.Concat(s.Layout.Roles, changes) {
		next[role.ID] = role
	}
	zones := sets.New[string]()
	for _, role := range next {
		if role.Capacity > 0 {
			zones.Insert(role.Zone)
		}
	}
	return zones
}

// GatewayZone returns the zone for a gateway: the wanted one if Garage accepts it, and otherwise a zone with storage
// nodes. For the zone redundancy "maximum", Garage 2.2 counts the gateways' zones too, and then refuses a layout
// that cannot put a copy there.
func (s State) GatewayZone(wanted string) string {
	if s.Layout == nil || ptr.Deref(s.parametersChange(), s.Layout.Parameters).MinZones > 0 {
		return wanted
	}
	zones := s.storageZones(slices.Concat(s.localChanges(), s.replacedRoleRemovals()))
	if zones.Has(wanted) || zones.Len() == 0 || zones.Len() >= s.ReplicationFactor {
		return wanted
	}
	return sets.List(zones)[0]
}
