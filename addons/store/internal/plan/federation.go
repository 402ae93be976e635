package plan

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// Federation says which sites share the layout. Each site's operator stages its own nodes' roles, and
// just one applies them all: two that applied at once would make two layouts with one version.
type Federation struct {
	// Zone is this site's, and Remote holds the others'.
	Zone   string
	Remote []string
	// Tag is on the role of each node that an operator runs.
	Tag string
	// MayHaveLayout is set unless every other site has said that it has none.
	MayHaveLayout bool
}

// Joinable says whether a site can be connected to. all holds the layouts of this site and of each that answers.
// While two of them are separate, a site with none could carry one to the other.
func Joinable(ours, theirs admin.Layout, all []admin.Layout) bool {
	if ours.Version > 0 && theirs.Version > 0 {
		return !separate(ours, theirs)
	}
	return !slices.ContainsFunc(all, func(one admin.Layout) bool {
		return slices.ContainsFunc(all, func(other admin.Layout) bool { return separate(one, other) })
	})
}

// separate says whether two sites each have a layout that the other has no part in.
func separate(ours, theirs admin.Layout) bool {
	return len(ours.Roles) > 0 && len(theirs.Roles) > 0 && !slices.ContainsFunc(ours.Roles, func(role admin.Role) bool { return theirs.Role(role.ID) != nil })
}

// applier returns the zone that applies: the first by name, of those that are not known to lack an operator.
func (w World) applier() string {
	first := w.Federation.Zone
	for _, zone := range w.Federation.Remote {
		if zone < first && !slices.ContainsFunc(w.Layout.Roles, func(role admin.Role) bool { return role.Zone == zone && !slices.Contains(role.Tags, w.Federation.Tag) }) {
			first = zone
		}
	}
	return first
}

func (w World) follows() bool { return w.Layout != nil && w.applier() != w.Federation.Zone }

// imported returns what the other sites' operators have staged for this one to apply.
func (w World) imported() (changes []admin.Role) {
	if w.Layout == nil || w.follows() {
		return nil
	}
	for _, staged := range w.Layout.StagedRoleChanges {
		role := &staged
		if staged.Remove {
			role = w.Layout.Role(staged.ID)
		}
		if role != nil && w.node(staged.ID) == nil && slices.Contains(w.Federation.Remote, role.Zone) && slices.Contains(role.Tags, w.Federation.Tag) {
			changes = append(changes, staged)
		}
	}
	return changes
}

// withdrawn returns what overrides the changes that this site has staged for another to apply, and no longer wants.
func (w World) withdrawn() (changes []admin.Role) {
	if !w.follows() {
		return nil
	}
	for _, staged := range w.Layout.StagedRoleChanges {
		if node := w.node(staged.ID); node != nil && w.Placed(*node) {
			if want, ok := w.wanted(*node); ok && !sameRole(staged, want) {
				changes = append(changes, want)
			}
		}
	}
	return changes
}

// handOver returns the changes that are not staged yet, for the site that applies.
func (w World) handOver(changes []admin.Role) ([]admin.Role, *settle.Finding) {
	return slices.DeleteFunc(changes, func(change admin.Role) bool {
			return slices.ContainsFunc(w.Layout.StagedRoleChanges, func(staged admin.Role) bool { return staged.ID == change.ID && sameRole(staged, change) })
		}), settle.Wait(ReasonWaiting, "Waiting for the site in the zone %s to apply layout %d. Its remoteClusters have to list this one.",
			w.applier(), w.Layout.Version+1)
}

func sameRole(a, b admin.Role) bool {
	return a.Remove == b.Remove && a.Zone == b.Zone && a.Capacity == b.Capacity && slices.Equal(a.Tags, b.Tags)
}
