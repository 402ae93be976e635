package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// site is steady(3) in the zone z, with one more node r in another.
func site(remote string, edits ...edit) *World {
	w := steady(3)
	w.Federation = Federation{Zone: "z", Remote: []string{remote}, Tag: "t"}
	w.Layout.Roles = append(w.Layout.Roles, admin.Role{ID: "r", Zone: remote, Capacity: 1, Tags: []string{"t"}})
	for _, node := range w.Nodes {
		node.View.Nodes = append(node.View.Nodes, admin.Peer{ID: "r", IsUp: true})
	}
	for _, edit := range edits {
		edit(w)
	}
	return w
}

func TestOneSiteAppliesWhatEachHasStaged(t *testing.T) {
	grown := on(func(n *Node) { n.Role.Capacity = 2 }, 0)
	stage := func(role admin.Role) edit {
		return func(w *World) { w.Layout.StagedRoleChanges = append(w.Layout.StagedRoleChanges, role) }
	}
	empty := func(w *World) {
		w.Layout = &admin.Layout{}
		for _, node := range w.Nodes {
			node.View.LayoutVersion, node.View.Nodes[3].Hostname = 0, "r"
		}
	}
	theirs := stage(admin.Role{ID: "r", Zone: "zz", Capacity: 5, Tags: []string{"t"}})
	for want, w := range map[string]*World{
		"apply [] stage [] <nil>":                       site("zz"),
		"apply [r] stage [] Applying":                   site("zz", theirs),
		"apply [i0 r] stage [] Applying":                site("zz", theirs, grown),
		"apply [r] stage [] Applying layout 2":          site("zz", stage(admin.Role{ID: "r", Remove: true})),
		"apply [] stage [] The layout does not change":  site("zz", theirs, outdated(1)),
		"apply [] stage [] Waiting for the node new":    site("zz", stage(admin.Role{ID: "new", Zone: "zz", Capacity: 1, Tags: []string{"t"}})),
		"apply [] stage [] Somebody has staged":         site("zz", grown, stage(admin.Role{ID: "r", Zone: "elsewhere", Capacity: 1, Tags: []string{"t"}})),
		"apply [] stage [i0] Waiting for the site in":   site("a", grown),
		"apply [] stage [] Waiting for the site in the": site("a", grown, stage(admin.Role{ID: "i0", Zone: "z", Capacity: 2, Tags: []string{"t"}})),
		"apply [] stage [] The layout does not":         site("a", grown, outdated(1)),
		// What a site no longer wants is taken back, before any node is stopped.
		"apply [] stage [i0] Waiting for the site":    site("a", stage(admin.Role{ID: "i0", Remove: true})),
		"apply [] stage [i2] Waiting for the site":    site("a", roleless(2), leaving(2), stage(admin.Role{ID: "i2", Zone: "z", Capacity: 1, Tags: []string{"t"}})),
		"apply [] stage [] Finishing the change":      site("a", roleless(2), leaving(2), stage(admin.Role{ID: "i2", Remove: true})),
		"apply [i0 i1 i2] stage [] Applying layout 1": site("zz", empty),
		"apply [] stage [] Waiting for the layout of": site("zz", empty, func(w *World) { w.Federation.MayHaveLayout = true }),
		// No operator runs that site.
		"apply [i0] stage [] Applying": site("a", grown, func(w *World) { w.Layout.Roles[3].Tags = nil }),
	} {
		ids := func(roles []admin.Role) (all []string) {
			for _, role := range roles {
				all = append(all, role.ID)
			}
			return all
		}
		next := w.Decide()
		if got := fmt.Sprint("apply ", ids(next.Changes), " stage ", ids(next.Proposals), " ", next.Layout); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNoConnectionJoinsTwoLayoutsWithNoCommonNode(t *testing.T) {
	none, one, grown, other := admin.Layout{}, *steady(3).Layout, *site("a").Layout, admin.Layout{Version: 1, Roles: []admin.Role{{ID: "x"}}}
	for name, c := range map[string]struct {
		ours, theirs, third admin.Layout
		want                bool
	}{
		"two empty sites":              {none, none, none, true},
		"an empty site joins":          {none, one, grown, true},
		"two layouts":                  {one, other, none, false},
		"an empty site between two":    {none, one, other, false},
		"a partner, beside a stranger": {one, grown, other, true},
	} {
		if got := Joinable(c.ours, c.theirs, []admin.Layout{c.ours, c.theirs, c.third}); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
