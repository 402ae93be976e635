package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// steady returns a cluster of nodes n0, n1 and so on, with the IDs i0, i1, that needs nothing.
func steady(count int) *World {
	w := &World{Factor: 3, Layout: &admin.Layout{Version: 1}}
	for i := range count {
		role := admin.Role{Zone: "z", Capacity: 1, Tags: []string{"t"}}
		w.Nodes = append(w.Nodes, Node{Name: fmt.Sprint("n", i), ID: fmt.Sprint("i", i), Role: new(role), Ready: true, View: &admin.Status{LayoutVersion: 1}})
		role.ID = w.Nodes[i].ID
		w.Layout.Roles = append(w.Layout.Roles, role)
	}
	for _, node := range w.Nodes {
		for _, peer := range w.Nodes {
			node.View.Nodes = append(node.View.Nodes, admin.Peer{ID: peer.ID, IsUp: true})
		}
	}
	return w
}

type edit func(*World)

func on(change func(*Node), indexes ...int) edit {
	return func(w *World) {
		for _, i := range indexes {
			change(&w.Nodes[i])
		}
	}
}

func outdated(i ...int) edit   { return on(func(n *Node) { n.Outdated = true }, i...) }
func restarting(i ...int) edit { return on(func(n *Node) { n.Restarting = true }, i...) }
func leaving(i ...int) edit    { return on(func(n *Node) { n.Leaving = true }, i...) }
func unready(i int) edit       { return on(func(n *Node) { n.Ready = false }, i) }
func unanswered(i int) edit    { return on(func(n *Node) { n.Unanswered = true }, i) }
func draining(w *World)        { w.Draining = true }
func wasRolling(w *World)      { w.WasRolling = true }

func cut(from, to int) edit {
	return func(w *World) {
		if view := w.Nodes[from].View; view != nil {
			view.Nodes[to].IsUp = false
		}
	}
}

func down(i int) edit {
	return func(w *World) {
		w.Nodes[i].View, w.Nodes[i].Ready = nil, false
		for from := range w.Nodes {
			cut(from, i)(w)
		}
	}
}

func roleless(i int) edit {
	return func(w *World) {
		w.Layout.Roles = slices.DeleteFunc(w.Layout.Roles, func(role admin.Role) bool { return role.ID == w.Nodes[i].ID })
	}
}

func staged(role admin.Role) edit {
	return func(w *World) { w.Layout.StagedRoleChanges = append(w.Layout.StagedRoleChanges, role) }
}

func noLayout(w *World) {
	w.Layout = &admin.Layout{}
	for _, node := range w.Nodes {
		node.View.LayoutVersion = 0
	}
}

func stranger(w *World) { w.Layout.Roles = append(w.Layout.Roles, admin.Role{ID: "x", Capacity: 1}) }

func describe(p Plan) (steps, waits string) {
	if p.Restart != "" {
		steps += " restart " + p.Restart
	}
	for _, change := range p.Changes {
		steps += map[bool]string{true: " -", false: " +"}[change.Remove] + change.ID
	}
	if len(p.Retire) > 0 {
		steps += fmt.Sprint(" retire ", p.Retire)
	}
	if p.Check {
		steps += fmt.Sprint(" check ", p.Drained)
	}
	if p.Rollout != nil {
		waits += fmt.Sprintf("rollout %s: %s ", p.Rollout.Reason, p.Rollout.Message)
	}
	if p.Layout != nil {
		waits += fmt.Sprintf("layout %s: %s", p.Layout.Reason, p.Layout.Message)
	}
	return strings.TrimSpace(steps), waits
}

func TestDecide(t *testing.T) {
	for name, c := range map[string]struct {
		edits       []edit
		steps, wait string
	}{
		"a steady cluster needs nothing":       {},
		"a node that is down is left in place": {edits: []edit{down(1)}},
		"a stale staged removal holds nothing": {edits: []edit{staged(admin.Role{ID: "i0", Remove: true})}},

		"a rollout restarts one":                {[]edit{outdated(0, 1, 2, 3)}, "restart n3", "rollout Waiting"},
		"the next waits for its pod":            {[]edit{outdated(0, 1, 2), restarting(3)}, "", "Waiting for n3"},
		"and for its answer":                    {[]edit{outdated(0, 1, 2), down(3)}, "", "Waiting for n3"},
		"and for it to serve":                   {[]edit{outdated(0, 1, 2), unready(3)}, "", "Waiting for n3"},
		"and for each connection":               {[]edit{outdated(0, 1, 2), cut(0, 3)}, "", "n0 to connect"},
		"which has to work":                     {[]edit{outdated(0, 1, 2), unanswered(0)}, "", "n0 to reconnect"},
		"it lasts until the last has rejoined":  {[]edit{wasRolling, cut(1, 0)}, "", "rollout Waiting"},
		"and no longer":                         {edits: []edit{wasRolling}},
		"a node that is down goes first":        {[]edit{outdated(0, 1, 2, 3), down(1)}, "restart n1", "rollout Waiting"},
		"unless the template has failed":        {[]edit{outdated(0, 1, 2), down(1), down(3)}, "", "Waiting for n3"},
		"a silent node that serves is not down": {[]edit{outdated(0, 1, 2, 3), on(func(n *Node) { n.View = nil }, 1)}, "", "Waiting for n1"},
		"no rollout during a drain":             {[]edit{outdated(0), draining}, "", "rollout Waiting: Waiting for Garage"},
		"nor with a stranger down":              {[]edit{outdated(0), stranger}, "", "has a role, and is down"},
		"no node is added during a rollout":     {[]edit{outdated(0), roleless(3)}, "restart n0", "does not change during a rollout"},
		"nor removed":                           {[]edit{restarting(0), leaving(3)}, "", "does not change during a rollout"},

		"the first layout has every node":               {[]edit{noLayout}, "+i0 +i1 +i2 +i3", "Applying layout 1"},
		"and waits for them all":                        {[]edit{noLayout, down(2)}, "", "Waiting for n2"},
		"and for a Garage that it joins":                {[]edit{noLayout, func(w *World) { w.Joins = true }}, "", "bootstrapPeers"},
		"and to hear from an external node":             {[]edit{noLayout, on(func(n *Node) { n.External, n.View = true, nil }, 3)}, "", "whether the node i3 has a layout"},
		"blocks are checked after any move":             {[]edit{func(w *World) { w.Moved = true }}, "check []", "layout Draining"},
		"a leaving node is mended so that it can drain": {[]edit{leaving(3), down(3), outdated(3)}, "restart n3", "rollout Waiting"},
		"or for any":                         {[]edit{down(0), down(1), down(2), down(3), func(w *World) { w.Layout = nil }}, "", "Waiting for n0"},
		"one that has left a Garage says so": {[]edit{func(w *World) { w.Nodes, w.Layout, w.Joins = nil, nil, true }}, "", "It has no nodes"},
		"and for enough":                     {[]edit{noLayout, func(w *World) { w.Factor = 5 }}, "", "NotEnoughNodes"},
		"a new node is added":                {[]edit{roleless(3)}, "+i3", "Applying layout 2"},
		"once it has the layout":             {[]edit{roleless(3), on(func(n *Node) { n.View.LayoutVersion = 0 }, 3)}, "", "n3 to learn layout 1"},
		"a new zone is applied":              {[]edit{on(func(n *Node) { n.Role.Zone = "y" }, 1)}, "+i1", "Applying"},
		"a stale removal is not applied":     {[]edit{roleless(3), staged(admin.Role{ID: "i0", Remove: true})}, "+i3 +i0", "Applying"},
		"nor is somebody else's change":      {[]edit{roleless(3), staged(admin.Role{ID: "x", Capacity: 1})}, "", "ForeignChangesStaged"},
		"but one with no effect is no harm":  {[]edit{roleless(3), staged(admin.Role{ID: "x", Remove: true})}, "+i3", "Applying"},

		"a scale-down takes the role first": {[]edit{leaving(3)}, "-i3", "Applying"},
		"not over a dead connection":        {[]edit{leaving(3), unanswered(0)}, "", "n0 to reconnect"},
		"never from a node that is down":    {[]edit{leaving(3), down(3)}, "", "remove the node i3"},
		"nor while another is":              {[]edit{leaving(3), down(0)}, "", "Waiting for n0"},
		"nor below the factor":              {[]edit{leaving(2, 3)}, "", "NotEnoughNodes"},
		"then waits for the metadata":       {[]edit{leaving(3), roleless(3), draining}, "", "layout Draining"},
		"and what it takes with two copies": {[]edit{leaving(3), roleless(3), draining, down(3), func(w *World) { w.Factor = 2 }}, "", "--version 1 --allow-missing-data."},
		"naming a node that holds it up":    {[]edit{leaving(3), roleless(3), draining, down(3)}, "", "n3 is down"},
		"and then for the blocks":           {[]edit{leaving(3), roleless(3)}, "check [n3]", "layout Draining"},
		"and for it, if it has gone down":   {[]edit{leaving(3), roleless(3), down(3)}, "", "lost-nodes=i3"},
		"unless it is given up":             {[]edit{leaving(3), roleless(3), down(3), on(func(n *Node) { n.Lost = true }, 3)}, "check [n3]", "layout Draining"},
		"or is not ours to stop":            {[]edit{leaving(3), roleless(3), down(3), on(func(n *Node) { n.External = true }, 3)}, "check [n3]", "layout Draining"},
		"a gateway has nothing to move":     {[]edit{leaving(3), roleless(3), on(func(n *Node) { n.Gateway = true }, 3)}, "retire [n3]", "layout Draining"},
		"a node that never ran just goes":   {[]edit{leaving(3), roleless(3), down(3), on(func(n *Node) { n.ID = "" }, 3)}, "retire [n3]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			w := steady(4)
			for _, edit := range c.edits {
				edit(w)
			}
			if steps, waits := describe(w.Decide()); steps != c.steps || !strings.Contains(waits, c.wait) || c.wait == "" && waits != "" {
				t.Errorf("got %q, waiting with %q", steps, waits)
			}
		})
	}
}

func TestNodesAreSparedOnlyBelowTheFactor(t *testing.T) {
	for want, edits := range map[string][]edit{
		"[] one":          {leaving(3)},
		"[n2 n3] two":     {leaving(2, 3)},
		"[] a stranger":   {leaving(2, 3), stranger},
		"[n2] mid-drain":  {leaving(2, 3), roleless(3)},
		"[n3] an invalid": {leaving(3), roleless(0), on(func(n *Node) { n.Role = nil }, 0)},
	} {
		w := steady(4)
		for _, edit := range edits {
			edit(w)
		}
		if names, why := w.Spared(); !strings.HasPrefix(want, fmt.Sprint(names)) || (why == nil) != (names == nil) {
			t.Errorf("%s: got %v, %v", want, names, why)
		}
	}
}
