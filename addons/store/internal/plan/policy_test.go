package plan

import (
	"testing"

	"github.com/stocktake-k8s/stocktake/addons/internal/reasons"
	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

func withPolicy(policy Policy) edit { return func(s *State) { s.Policy = policy } }

func TestThePolicyHoldsBackALayoutChange(t *testing.T) {
	atLeast := func(zones int) edit { return withPolicy(Policy{Parameters: &admin.Parameters{MinZones: zones}}) }
	block := withPolicy(Policy{BlockUnverifiedPeers: true})
	secondSite := func(s *State) { s.Federation = Federation{Zone: "m", RemoteZones: []string{"a"}} }

	runDecideTests(t, 4, []decideTest{
		{name: "unchanged parameters", edits: []edit{atLeast(0)}},
		{name: "new parameters", edits: []edit{atLeast(1)}, wantLayout: applying("layout 2")},
		{name: "too few zones", edits: []edit{atLeast(2)}, wantLayout: wait{reasons.NotEnoughNodes, "in 1 zones"}},
		{name: "another site applies parameters", edits: []edit{atLeast(1), secondSite}, wantLayout: waiting("zone a")},
		{name: "too few nodes, and no change", edits: []edit{withPolicy(Policy{MinNodesUp: 5})}},
		{
			name:       "too few nodes",
			edits:      []edit{withPolicy(Policy{MinNodesUp: 5}), withoutRole(3)},
			wantLayout: waiting("minNodesHealthy is 5"),
		},
		{
			name:       "a new node counts",
			edits:      []edit{withPolicy(Policy{MinNodesUp: 4}), withoutRole(3)},
			want:       steps{Apply: []string{"i3"}},
			wantLayout: applying("layout 2"),
		},
		{name: "an unverified peer", edits: []edit{block, leaving(3), external(0)}, wantLayout: waiting("is Block")},
		{
			name:       "no unverified peer",
			edits:      []edit{block, leaving(3)},
			want:       steps{Apply: []string{"-i3"}},
			wantLayout: applying("layout 2"),
		},
	})
}

func TestAGatewayGetsAZoneThatGarageAccepts(t *testing.T) {
	atLeastOne := func(s *State) { s.Layout.Parameters.MinZones = 1 }
	for _, test := range []struct {
		name string
		edit edit
		want string
	}{
		{name: "fewer zones than copies", edit: factor(3), want: "m"},
		{name: "a zone for each copy", edit: factor(1), want: "edge"},
		{name: "a fixed redundancy", edit: atLeastOne, want: "edge"},
		{name: "the first layout", edit: beforeFirstLayout, want: "m"},
		{name: "a storage node moves there", edit: onNodes(func(n *Node) { n.DesiredRole.Zone = "edge" }, 0), want: "edge"},
		{name: "no layout", edit: layoutUnknown, want: "edge"},
	} {
		if got := newState(3, test.edit).GatewayZone("edge"); got != test.want {
			t.Errorf("%s: got the zone %s, want %s", test.name, got, test.want)
		}
	}
}

func TestOnlyOneOfTheClustersInAGarageSetsTheZoneRedundancy(t *testing.T) {
	atLeastOne := withPolicy(Policy{Parameters: &admin.Parameters{MinZones: 1}})
	joinedBy := func(id string) edit {
		return func(s *State) {
			s.Federation.ManagedTag = managedTag
			s.Layout.Roles = append(s.Layout.Roles, storageRole(id, "m", 1))
			for _, node := range s.Nodes {
				node.Status.Nodes = append(node.Status.Nodes, admin.Peer{ID: id, IsUp: true})
			}
		}
	}
	runDecideTests(t, 3, []decideTest{
		{name: "this one has the first ID", edits: []edit{atLeastOne, joinedBy("z")}, wantLayout: applying("layout 2")},
		{name: "the other has it", edits: []edit{atLeastOne, joinedBy("a")}, wantLayout: waiting("runs the node a")},
	})
}
