package plan

import "slices"

// Benched names the nodes that are to get no requests. Only a node with a role holds the keys and
// buckets: any other is healthy, and yet denies every request. Unless the spec has been
// accepted, a node is not benched merely because that no longer has it.
func (w World) Benched(accepted bool) (names []string) {
	spared, _ := w.Spared()
	leaves := func(node Node) bool {
		return node.Leaving && (accepted || node.Benched) && !slices.Contains(spared, node.Name)
	}
	// While Garage drains, a new node is still being sent them, and an old one still has them.
	able := func(node Node) bool {
		if w.Layout == nil || w.Layout.Version == 0 {
			return !node.Benched && node.ID != ""
		} else if w.Draining {
			return !node.Benched && (node.Leaving || w.RoleOf(node) != nil)
		}
		return w.RoleOf(node) != nil
	}
	relieved := slices.ContainsFunc(w.Nodes, func(node Node) bool { return node.Ready && !leaves(node) && able(node) })
	for _, node := range w.Nodes {
		if !able(node) || leaves(node) && relieved {
			names = append(names, node.Name)
		}
	}
	return names
}
