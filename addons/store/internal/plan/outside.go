package plan

import (
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// HasOutsideStorage reports whether the layout has a storage node that the cluster does not run.
func (s State) HasOutsideStorage() bool {
	return s.Layout != nil && slices.ContainsFunc(s.Layout.Roles, func(role admin.Role) bool {
		runsIt := func(node Node) bool {
			return node.ID == role.ID && !node.External || slices.Contains(node.ReplacedIDs, role.ID)
		}
		return role.Capacity > 0 && !slices.ContainsFunc(s.Nodes, runsIt)
	})
}
