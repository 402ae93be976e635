// Package plan decides a cluster's next step, from what was seen of it. It does no I/O.
//
// One thing happens at a time, and only while every node is up. A node that is down is never taken
// to be gone: that, like anything else that could lose data, is left to a person.
package plan

import (
	"cmp"
	"slices"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/settle"
)

// ReasonWaiting is that of a step that has to wait until it is safe.
const ReasonWaiting = "Waiting"

// Node is a node of a tier, or a GarageNode.
type Node struct {
	Name string
	// ID is empty if it has never answered.
	ID string
	// Role is the one that it should have, without the ID. Nil leaves its role as it is.
	Role              *admin.Role
	Gateway, External bool
	// Leaving is set if the spec no longer has it.
	Leaving bool
	// Lost is set if a person has said that it will not return.
	Lost bool

	// View is its own, and nil if it does not answer or is external.
	View *admin.Status
	// Unanswered is set if a peer that it takes to be up does not answer it.
	Unanswered bool
	// Ready is its pod's condition. Benched is set if that is kept out of the clients' Services.
	Ready, Benched bool
	// Outdated is set if its StatefulSet needs a new template, and Restarting if its pod is not yet of the present one.
	Outdated, Restarting bool
	// Trouble says why it is not up.
	Trouble string
}

// World is a cluster.
type World struct {
	Nodes  []Node
	Factor int
	// Layout is the latest that any node has, and nil if none answers.
	Layout   *admin.Layout
	Draining bool
	// Joins is set if the cluster is to be part of another Garage, whose layout it must not compete with.
	Joins      bool
	Federation Federation
	// Moved is set if the storage roles have changed since every node was seen to hold its blocks.
	Moved bool
	// WasRolling is set if the last status told of a rollout.
	WasRolling bool
}

// Plan is the next step, and what it waits for.
type Plan struct {
	// Restart names the one node that may get its new template.
	Restart string
	// Changes are to be staged and applied. Proposals are only to be staged, for another site to apply.
	Changes, Proposals []admin.Role
	// Retire names nodes that can be stopped now. Drained ones can once the others hold all the data.
	Retire, Drained []string
	// Check is set if it is time to see that they do.
	Check bool
	// Rollout and Layout are nil where there is nothing to do.
	Rollout, Layout *settle.Finding
}

// Decide returns the plan.
func (w World) Decide() (p Plan) {
	for _, node := range w.Nodes {
		if node.Leaving && node.ID == "" {
			p.Retire = append(p.Retire, node.Name)
		}
	}
	p.Restart, p.Rollout = w.rollout()
	changes := slices.Concat(w.changes(), w.imported(), w.withdrawn())
	storage, gateways := w.drained()
	switch {
	case w.Layout != nil && w.Layout.Version > 0 && !w.Draining && !w.Moved && len(changes)+len(storage)+len(gateways) == 0 && !slices.ContainsFunc(w.Nodes, w.unplaced):
		return p
	case p.Rollout != nil:
		p.Layout = settle.Wait(ReasonWaiting, "The layout does not change during a rollout.")
		return p
	}
	if p.Layout = cmp.Or(w.allUp(), w.inTouch(), w.settled(), w.agreed()); p.Layout != nil {
		return p
	} else if w.follows() && (len(changes) > 0 || w.Layout.Version == 0) {
		p.Proposals, p.Layout = w.handOver(changes)
		return p
	} else if p.Layout = w.enough(); p.Layout != nil {
		return p
	}
	if len(changes) == 0 {
		if p.Layout = w.canHandOver(storage); p.Layout != nil {
			return p
		}
		p.Retire, p.Drained, p.Check = append(p.Retire, gateways...), storage, w.Moved || len(storage) > 0
		p.Layout = settle.Wait("Draining", "Finishing the change to layout %d.", w.Layout.Version)
	} else if p.Changes, p.Layout = w.overStaged(changes); p.Layout == nil {
		p.Layout = settle.Wait("Applying", "Applying layout %d.", w.Layout.Version+1)
	}
	return p
}

// Up reports whether a node answers or, if it is not ours to ask, whether one of ours is connected to it.
func (w World) Up(node Node) bool { return node.View != nil || node.External && w.Seen(node.ID) }

// Seen reports whether one of our nodes is connected to another.
func (w World) Seen(id string) bool {
	return slices.ContainsFunc(w.Nodes, func(node Node) bool { return node.View != nil && node.View.Sees(id) })
}

// RoleOf returns the role that a node has now, or nil.
func (w World) RoleOf(node Node) *admin.Role {
	if w.Layout == nil {
		return nil
	}
	return w.Layout.Role(node.ID)
}

func (w World) node(id string) *Node {
	if i := slices.IndexFunc(w.Nodes, func(node Node) bool { return node.ID == id }); i >= 0 {
		return &w.Nodes[i]
	}
	return nil
}
