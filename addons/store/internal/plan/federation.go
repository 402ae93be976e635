package plan

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// Federation describes the sites that share a layout. Each site's operator stages the roles of its own nodes,
// and only one operator applies them. If two applied at once, there would be two layouts with the same version.
type Federation struct {
	// Zone is this site's zone.
	Zone        string
	RemoteZones []string
	// ManagedTag is on the role of every node that an operator runs.
	ManagedTag string
	// RemoteMayHaveLayout is true unless every other site has reported that it has no layout.
	RemoteMayHaveLayout bool
}

// CanJoin reports whether it is safe to connect this site to a remote site. all holds the layouts of this
// site and of every remote site that responds.
func CanJoin(local, remote admin.Layout, all []admin.Layout) bool {
	if local.Version > 0 && remote.Version > 0 {
		return !disjoint(local, remote)
	}

	// A site without a layout would link any two disjoint layouts, and Garage would discard one of them.
	for _, layout := range all {
		if slices.ContainsFunc(all, func(other admin.Layout) bool { return disjoint(layout, other) }) {
			return false
		}
	}
	return true
}

// disjoint reports whether two layouts both have nodes, but have no node in common.
func disjoint(a, b admin.Layout) bool {
	isShared := func(role admin.Role) bool { return b.Role(role.ID) != nil }
	return len(a.Roles) > 0 && len(b.Roles) > 0 && !slices.ContainsFunc(a.Roles, isShared)
}

func (f Federation) isManaged(role admin.Role) bool { return slices.Contains(role.Tags, f.ManagedTag) }

// applyingZone returns the zone whose operator applies layouts. That is the first zone in alphabetical
// order, not counting remote zones with a node that no operator runs.
func (s State) applyingZone() string {
	first := s.Federation.Zone
	for _, zone := range s.Federation.RemoteZones {
		isUnmanaged := func(role admin.Role) bool { return role.Zone == zone && !s.Federation.isManaged(role) }
		if zone < first && !slices.ContainsFunc(s.Layout.Roles, isUnmanaged) {
			first = zone
		}
	}
	return first
}

func (s State) anotherSiteApplies() bool {
	return s.Layout != nil && s.applyingZone() != s.Federation.Zone
}

// remoteChanges returns the changes that other sites' operators have staged for this site to apply.
func (s State) remoteChanges() []admin.Role {
	if s.Layout == nil || s.anotherSiteApplies() {
		return nil
	}

	var changes []admin.Role
	for _, staged := range s.Layout.StagedRoleChanges {
		// A removal has no zone or tags, so the node's current role tells which site it belongs to.
		role := &staged
		if staged.Remove {
			role = s.Layout.Role(staged.ID)
		}
		if role != nil && s.isManagedByRemoteSite(*role) {
			changes = append(changes, staged)
		}
	}
	return changes
}

func (s State) isManagedByRemoteSite(role admin.Role) bool {
	inRemoteZone := slices.Contains(s.Federation.RemoteZones, role.Zone)
	return inRemoteZone && s.Federation.isManaged(role) && s.NodeByID(role.ID) == nil
}

// withdrawals returns changes that cancel what this site has staged for another site to apply, and no longer wants.
func (s State) withdrawals() []admin.Role {
	if !s.anotherSiteApplies() {
		return nil
	}

	var changes []admin.Role
	for _, staged := range s.Layout.StagedRoleChanges {
		node := s.NodeByID(staged.ID)
		if node == nil || !s.RoleUpToDate(*node) {
			continue
		}
		if change, ok := node.desiredChange(); ok && !sameRole(staged, change) {
			changes = append(changes, change)
		}
	}
	return changes
}

func (s State) notYetStaged(changes []admin.Role) []admin.Role {
	var missing []admin.Role
	for _, change := range changes {
		isSame := func(staged admin.Role) bool { return staged.ID == change.ID && sameRole(staged, change) }
		if !slices.ContainsFunc(s.Layout.StagedRoleChanges, isSame) {
			missing = append(missing, change)
		}
	}
	return missing
}
