package plan

import (
	"fmt"
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// Spared names the leaving nodes that have to stay, because too few would be left, and says so.
func (w World) Spared() (names []string, why *settle.Finding) {
	if w.storageAfter() >= w.Factor {
		return nil, nil
	}
	for _, node := range w.Nodes {
		if node.Leaving && !node.Gateway && node.ID != "" && (w.Layout == nil || w.Layout.Version == 0 || w.RoleOf(node) != nil) {
			names = append(names, node.Name)
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	return names, settle.Refuse("BelowReplicationFactor", "Removing %v would leave %d storage nodes, and replication.factor is %d. They keep running until there are enough.",
		names, w.storageAfter(), w.Factor)
}

// storageAfter counts the storage nodes that stay, with those of the layout that are not ours.
func (w World) storageAfter() (count int) {
	for _, node := range w.Nodes {
		if !node.Leaving && !node.Gateway && (node.Role != nil || w.RoleOf(node) != nil) {
			count++
		}
	}
	if w.Layout == nil {
		return count
	}
	others := map[string]bool{}
	for _, role := range slices.Concat(w.Layout.Roles, w.imported()) {
		others[role.ID] = role.Capacity > 0 && w.node(role.ID) == nil
	}
	for _, stores := range others {
		if stores {
			count++
		}
	}
	return count
}

// wanted returns the role that a node should have, or its removal. It is false for one to leave alone.
func (w World) wanted(node Node) (admin.Role, bool) {
	if node.Leaving {
		return admin.Role{ID: node.ID, Remove: true}, node.ID != ""
	} else if node.Role == nil || node.ID == "" {
		return admin.Role{}, false
	}
	role := *node.Role
	role.ID = node.ID
	return role, true
}

func (w World) changes() (changes []admin.Role) {
	for _, node := range w.Nodes {
		if want, ok := w.wanted(node); ok && !w.Placed(node) {
			changes = append(changes, want)
		}
	}
	return changes
}

// Placed reports whether a node has the role that it should, which is none if it is leaving.
func (w World) Placed(node Node) bool {
	has, want := w.RoleOf(node), node.Role
	if node.Leaving {
		return has == nil
	}
	return has != nil && want != nil && sameRole(*has, *want)
}

func (w World) unplaced(node Node) bool { return !node.Leaving && node.Role != nil && node.ID == "" }

// drained names the leaving nodes that no longer have a role.
func (w World) drained() (storage, gateways []string) {
	for _, node := range w.Nodes {
		if !node.Leaving || node.ID == "" || w.RoleOf(node) != nil {
			continue
		} else if node.Gateway {
			gateways = append(gateways, node.Name)
		} else {
			storage = append(storage, node.Name)
		}
	}
	return storage, gateways
}

// allUp holds if every node that has a role, or is to get one, is connected to all of ours.
func (w World) allUp() *settle.Finding {
	var ids []string
	for _, node := range w.Nodes {
		if node.Leaving || node.Role == nil {
			continue
		} else if !w.Up(node) {
			return node.Wait()
		}
		ids = append(ids, node.ID)
	}
	if len(w.Nodes) == 0 && w.Joins {
		return settle.Wait(ReasonWaiting, "It has no nodes. Give it replicas, or delete it.")
	} else if w.Layout == nil {
		return settle.Wait(ReasonWaiting, "No node answers. The cluster needs a storage tier, or GarageNodes that it runs.")
	}
	for _, role := range w.Layout.Roles {
		ids = append(ids, role.ID)
	}
	for _, role := range w.imported() {
		if !role.Remove && !w.Seen(role.ID) {
			return settle.Wait(ReasonWaiting, "Waiting for the node %.16s %v, which the zone %s has staged.", role.ID, role.Tags, role.Zone)
		}
	}
	for _, id := range ids {
		if wait := w.connected(id); wait != nil {
			return wait
		}
	}
	return nil
}

func (w World) connected(id string) *settle.Finding {
	peer := w.node(id)
	if peer != nil && !w.Up(*peer) && peer.Leaving {
		return settle.Wait(ReasonWaiting, "%s If it has gone for good, remove the node %.16s with Garage's own commands.", peer.Wait().Message, id)
	} else if peer != nil && !w.Up(*peer) {
		return peer.Wait()
	} else if peer == nil && !w.Seen(id) {
		return settle.Wait(ReasonWaiting, "The node %.16s %v has a role, and is down. Bring it back, or replace it with Garage's own commands.", id, w.Layout.Role(id).Tags)
	}
	for _, node := range w.Nodes {
		if node.View != nil && !node.View.Sees(id) {
			return settle.Wait(ReasonWaiting, "Waiting for %s to connect to the node %.16s.", node.Name, id)
		}
	}
	return nil
}

// inTouch holds unless a node's view is out of date, as it is for a while after a peer has crashed.
func (w World) inTouch() *settle.Finding {
	for _, node := range w.Nodes {
		if node.Unanswered {
			return settle.Wait(ReasonWaiting, "Waiting for %s to reconnect to a node that has stopped answering it. Garage takes over a minute to notice.", node.Name)
		}
	}
	return nil
}

func (w World) settled() *settle.Finding {
	if !w.Draining {
		return nil
	}
	wait := settle.Wait("Draining", "Waiting for Garage to move its metadata to layout %d.", w.Layout.Version)
	if i := slices.IndexFunc(w.Nodes, func(node Node) bool { return node.Leaving && node.ID != "" && !w.Up(node) }); i >= 0 {
		command := fmt.Sprint("garage layout skip-dead-nodes --version ", w.Layout.Version)
		if w.Factor < 3 { // the others are no quorum without it
			command += " --allow-missing-data"
		}
		wait.Message += fmt.Sprintf(" %s is down. If it has gone for good, run: %s.", w.Nodes[i].Name, command)
	}
	return wait
}

// agreed guards against two layouts with one version, of which Garage would keep only one.
func (w World) agreed() *settle.Finding {
	if w.Layout == nil {
		return nil
	}
	for _, node := range w.Nodes {
		if node.View != nil && node.View.LayoutVersion != w.Layout.Version {
			return settle.Wait(ReasonWaiting, "Waiting for %s to learn layout %d.", node.Name, w.Layout.Version)
		}
	}
	if w.Layout.Version > 0 {
		return nil
	}
	others := w.Others()
	if i := slices.IndexFunc(others, func(peer admin.Peer) bool { return peer.Hostname == "" }); i >= 0 {
		return settle.Wait(ReasonWaiting, "Waiting to hear whether the node %.16s has a layout.", others[i].ID)
	} else if w.Joins && len(others) == 0 {
		return settle.Wait(ReasonWaiting, "Waiting for a node of spec.network.bootstrapPeers or spec.remoteClusters to answer, which it does only if spec.network.rpcSecretRef has its RPC secret.")
	} else if w.Federation.MayHaveLayout {
		return settle.Wait(ReasonWaiting, "Waiting for the layout of spec.remoteClusters, or for each of them to say that it has none.")
	}
	return nil
}

// Others returns each view of a connected node that cannot itself be asked.
func (w World) Others() (peers []admin.Peer) {
	for _, node := range w.Nodes {
		if node.View == nil {
			continue
		}
		for _, peer := range node.View.Nodes {
			if own := w.node(peer.ID); peer.IsUp && (own == nil || own.External) {
				peers = append(peers, peer)
			}
		}
	}
	return peers
}

func (w World) enough() *settle.Finding {
	if count := w.storageAfter(); count < w.Factor {
		return settle.Refuse("NotEnoughNodes", "There are %d storage nodes, and replication.factor is %d. Add nodes.", count, w.Factor)
	}
	return nil
}

// overStaged adds what overrides the staged changes to our nodes, since applying takes all that is
// staged. It neither applies nor reverts what somebody has staged for another node.
func (w World) overStaged(changes []admin.Role) ([]admin.Role, *settle.Finding) {
	foreign := w.Layout.StagedParameters != nil
	for _, staged := range OtherStaged(*w.Layout, changes) {
		if node := w.node(staged.ID); node == nil {
			foreign = true
		} else if want, ok := w.wanted(*node); ok {
			changes = append(changes, want)
		} else {
			foreign = true
		}
	}
	if foreign {
		return nil, settle.Refuse("ForeignChangesStaged", "Somebody has staged layout changes that would be applied with the operator's. Run garage layout show, and apply or revert them.")
	}
	return changes, nil
}

// OtherStaged returns the staged changes that would have an effect, and are to nodes that changes are not.
func OtherStaged(layout admin.Layout, changes []admin.Role) []admin.Role {
	return slices.DeleteFunc(slices.Clone(layout.StagedRoleChanges), func(staged admin.Role) bool {
		return staged.Remove && layout.Role(staged.ID) == nil || slices.ContainsFunc(changes, func(change admin.Role) bool { return change.ID == staged.ID })
	})
}
