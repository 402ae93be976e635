package plan

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/stocktake-k8s/stocktake/addons/store/internal/admin"
)

// replaced makes an ephemeral node a new pod without a role, whose earlier pod still has its role as "old<i>".
func replaced(i int) edit {
	return func(s *State) {
		old := fmt.Sprint("old", i)
		s.Layout.Role(s.Nodes[i].ID).ID = old
		s.Nodes[i].Ephemeral = true
		s.Nodes[i].ReplacedIDs = []string{old}
	}
}

// drainingFrom makes the cluster wait for a storage node that is down and has lost its role.
func drainingFrom(id string) edit {
	return func(s *State) {
		s.Draining = true
		view := s.Nodes[0].Status
		view.Nodes = append(view.Nodes, admin.Peer{ID: id, Draining: true})
	}
}

func hadID(i int, id string) edit {
	return onNodes(func(n *Node) { n.Ephemeral, n.ReplacedIDs = true, []string{id} }, i)
}

func TestAReplacedEphemeralNodeTakesOverItsRole(t *testing.T) {
	runDecideTests(t, 3, []decideTest{
		{
			name:       "the earlier ID loses its role",
			edits:      []edit{replaced(1)},
			want:       steps{Apply: []string{"i1", "-old1"}},
			wantLayout: applying("layout 2"),
		},
		{
			name:  "a suspended node keeps its role",
			edits: []edit{replaced(1), onNodes(func(n *Node) { n.DesiredRole = nil }, 1)},
		},
		{name: "not while another node is down", edits: []edit{replaced(1), down(2)}, wantLayout: waiting("n2")},
		{name: "not with an unknown node down", edits: []edit{replaced(1), foreignNodeDown}, wantLayout: waiting("is down")},
		{
			name:        "a rollout pauses for it",
			edits:       []edit{replaced(2), outdated(0, 1)},
			want:        steps{Apply: []string{"i2", "-old2"}},
			wantRollout: waiting("emptyDir"),
			wantLayout:  applying("layout 2"),
		},
		{
			name:        "a rollout pauses until the data is back",
			edits:       []edit{hadID(2, "old"), outdated(0, 1), func(s *State) { s.PlacementChanged = true }},
			want:        steps{CheckData: true},
			wantRollout: waiting("emptyDir"),
			wantLayout:  moving("Finishing"),
		},
		{
			name:        "then the rollout goes on",
			edits:       []edit{hadID(2, "old"), outdated(0, 1)},
			want:        steps{Restart: "n1"},
			wantRollout: waiting("Restarting n1"),
		},
	})
}

func TestOnlyReplacedIDsAreSkipped(t *testing.T) {
	for _, test := range []struct {
		name  string
		edits []edit
		want  *admin.SkipDeadNodes
	}{
		{name: "a minority", edits: []edit{hadID(1, "a"), drainingFrom("a")}, want: &admin.SkipDeadNodes{Version: 1}},
		{
			name:  "a majority",
			edits: []edit{hadID(1, "a"), hadID(2, "b"), drainingFrom("a"), drainingFrom("b")},
			want:  &admin.SkipDeadNodes{Version: 1, AllowMissingData: true},
		},
		{
			name:  "one of two copies",
			edits: []edit{factor(2), hadID(1, "a"), drainingFrom("a")},
			want:  &admin.SkipDeadNodes{Version: 1, AllowMissingData: true},
		},
		{name: "a replaced ID still has its role", edits: []edit{replaced(1), draining}},
		{name: "no drain", edits: []edit{hadID(1, "a")}},
		{name: "no replaced ID", edits: []edit{drainingFrom("x")}},
		{name: "an unknown node is down too", edits: []edit{hadID(1, "a"), drainingFrom("a"), drainingFrom("x")}},
		{name: "a member is down too", edits: []edit{hadID(1, "a"), drainingFrom("a"), drained(2), down(2)}},
	} {
		t.Run(test.name, func(t *testing.T) {
			if diff := cmp.Diff(test.want, newState(3, test.edits...).Decide().SkipReplaced); diff != "" {
				t.Errorf("request (-want +got):\n%s", diff)
			}
		})
	}
}

func TestARolloutDoesNotEmptyTheLastCopy(t *testing.T) {
	ephemeral := onNodes(func(n *Node) { n.Ephemeral = true }, 0, 1)
	fresh := func(i int) edit { return onNodes(func(n *Node) { n.Fresh = true }, i) }
	for _, test := range []struct {
		name  string
		edits []edit
		want  string
	}{
		{name: "the other node has its data", want: "n0"},
		{name: "the other node has no role yet", edits: []edit{replaced(1)}},
		{name: "the other node is fetching metadata", edits: []edit{draining}},
		{name: "the other node is fetching blocks", edits: []edit{func(s *State) { s.PlacementChanged = true }}},
		{name: "the other node has not started", edits: []edit{outdated(1), down(1), fresh(1)}, want: "n1"},
		{name: "the layout is unknown", edits: []edit{layoutUnknown}},
		{name: "a broken image never ran", edits: []edit{layoutUnknown, fresh(0)}, want: "n0"},
		{name: "no other node could take a copy", edits: []edit{layoutUnknown, factor(1)}, want: "n0"},
	} {
		s := newState(2, append([]edit{factor(2), ephemeral, outdated(0), down(0)}, test.edits...)...)
		if got := s.Decide().Restart; got != test.want {
			t.Errorf("%s: restarts %q, want %q", test.name, got, test.want)
		}
	}
}

func TestHealingWaitsForNothingThatWaitsForIt(t *testing.T) {
	deadGateway := func(s *State) { s.Layout.Roles = append(s.Layout.Roles, storageRole("g", "z", 0)) }
	applies := func(s *State) {
		s.Federation = Federation{Zone: "m", RemoteZones: []string{"z"}, ManagedTag: managedTag}
	}
	healed := steps{Apply: []string{"i1", "-old1"}}
	next := applying("layout 2")

	runDecideTests(t, 3, []decideTest{
		{name: "a drain", edits: []edit{replaced(1), draining}, want: healed, wantLayout: next},
		{name: "another cluster's dead gateway", edits: []edit{replaced(1), deadGateway}, want: healed, wantLayout: next},
		{
			name:       "a dead gateway whose removal its site has staged",
			edits:      []edit{applies, deadGateway, staged(removal("g")), draining},
			want:       steps{Apply: []string{"-g"}},
			wantLayout: next,
		},
		{name: "any other change waits", edits: []edit{withoutRole(1), deadGateway}, wantLayout: waiting("is down")},
	})
}
